//! A software team's stories, and the business rules that they cover.

use baton_domain::{BusinessRule, Coverage, Label, Refusal, RuleCount, Story, listing::Page, view};
use serde::Deserialize;

use super::{List, PageQuery, Reader, find};
use crate::path::load::all;

#[derive(Deserialize)]
struct Described {
    #[serde(flatten)]
    rule: BusinessRule,
    description: Option<String>,
    stories: Vec<Label>,
}

impl Reader<'_> {
    pub async fn stories(self, asked: &PageQuery) -> Result<Page<view::Story>, Refusal> {
        let list = List { from: "stories", key: &[("id", "text")], is_large: true, ..List::BY_ID };
        let page = list.page(asked).bind(self.project.id.0);
        self.end_with(page, |it: Story| (&it).into()).await
    }

    /// With the cursor of the next page of rules. The count is of all of them.
    pub async fn coverage(
        mut self,
        asked: &PageQuery,
    ) -> Result<(Coverage, Option<String>), Refusal> {
        const RULES: List = List {
            from: "business_rules",
            select: "it.*, (
                select payload ->> 'description' from events where id = it.id and type = 'artifact.business_rule'
            ) as description, array(
                select story_id from citations where (project_id, rule_id) = (it.project_id, it.id) order by story_id
            ) as stories",
            is_large: true,
            ..List::BY_ID
        };
        let counted = find(&mut self.tx, self.project.id, vec![all::<RuleCount>()]).await?;
        let uncovered_count = counted.rule_counts.iter().map(RuleCount::uncovered).sum();
        let page = RULES.page(asked).bind(self.project.id.0);
        let cover =
            |it: Described| it.rule.covered_by(it.stories, it.description.unwrap_or_default());
        let Page { items: rules, next_cursor } = self.end_with(page, cover).await?;
        Ok((Coverage { rules, uncovered_count }, next_cursor))
    }
}
