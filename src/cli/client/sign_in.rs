//! Browser sign-ins.

use serde_json::{Value, json};

use super::arguments::{Common, Paging, plain_id};
use super::output::{note, say, table, text_of};
use crate::client::API;
use crate::model::{Filter, PostId};

/// Print a one-time link that signs your browser in
#[derive(clap::Args)]
pub struct Login {
    /// Where to go afterwards: a link to the board, a path or a post's id
    page: Option<String>,
    #[command(flatten)]
    common: Common,
}

impl Login {
    pub fn run(self) -> anyhow::Result<()> {
        let client = self.common.connection.writer()?;
        let next = self.page.map(|page| match page.parse::<PostId>() {
            Ok(id) => format!("/p/{id}"),
            Err(_) => page.strip_prefix(client.url()).unwrap_or(&page).to_owned(),
        });
        let request = next.map_or(json!({}), |next| json!({ "next": next }));
        let link: Value = client.post(&format!("{API}/sign-ins"), &request)?;
        self.common.show(&link, |link| {
            say(text_of(link, "url"));
            note(format!("Open it in your browser. It works once, until {}.", text_of(link, "expires_at")));
        });
        Ok(())
    }
}

/// List and end your browser sign-ins
#[derive(clap::Args)]
pub struct SignIn {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the browsers that are signed in as you
    List,
    /// Sign a browser out
    End {
        /// From `drillboard sign-in list`
        #[arg(value_parser = plain_id, allow_hyphen_values = true)]
        id: String,
    },
}

impl SignIn {
    pub fn run(self) -> anyhow::Result<()> {
        match self.action {
            Action::List => self.common.list("sign-ins", Filter::default(), &Paging::ALL, |items: &[Value]| {
                let row = |item| ["id", "via", "created_at", "expires_at"].map(|field| text_of(item, field));
                table(["ID", "VIA", "SINCE", "UNTIL"], items.iter().map(row), "No browser is signed in as you.");
            }),
            Action::End { id } => self.common.act(&format!("sign-ins/{id}/end"), &json!({}), format!("Ended {id}")),
        }
    }
}
