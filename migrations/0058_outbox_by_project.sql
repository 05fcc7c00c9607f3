-- no-transaction
-- For erasure: `baton serve` keeps what an engine has not read. Each such group begins with its project's id.
create index concurrently outbox_by_project on outbox (left(message_group, 36)) where queue = 'engine';
