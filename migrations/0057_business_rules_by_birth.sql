-- no-transaction
create index concurrently business_rules_by_birth on business_rules (project_id, born) where born is not null;
