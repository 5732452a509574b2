//! Browser sign-ins.

use serde_json::json;

use super::arguments::{Common, Paging, plain_id};
use super::output::{note, say, table};
use crate::client::API;
use crate::model::{Filter, NewSignIn, PostId, SignIn, SignInLink};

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
        let next = self.page.map(|page| page.parse::<PostId>().map_or(page, |id| format!("/p/{id}")));
        let link: SignInLink = client.post(&format!("{API}/sign-ins"), &NewSignIn { next })?;
        self.common.show(&link, |link| {
            say(&link.url);
            note(format!("Open it in your browser. It works once, until {}.", link.expires_at));
        });
        Ok(())
    }
}

/// List and end your browser sign-ins
#[derive(clap::Args)]
pub struct SignInArgs {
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

impl SignInArgs {
    pub fn run(self) -> anyhow::Result<()> {
        match self.action {
            Action::List => self.common.list("sign-ins", Filter::default(), &Paging::ALL, |items: &[SignIn]| {
                let row = |SignIn { id, via, created_at, expires_at }: &SignIn| {
                    [id.clone(), via.to_string(), created_at.to_string(), expires_at.to_string()]
                };
                table(["ID", "VIA", "SINCE", "UNTIL"], items.iter().map(row), "No browser is signed in as you.");
            }),
            Action::End { id } => self.common.act(&format!("sign-ins/{id}/end"), &json!({}), format!("Ended {id}")),
        }
    }
}
