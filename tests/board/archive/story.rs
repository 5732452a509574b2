//! A seeded history with writes of every sort, and all that its readers can then fetch.

use std::collections::BTreeMap;

use base64::prelude::*;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Answer, Caller, TestBoard};

const DAY: i64 = 86_400;

pub struct Story {
    /// An admin in `internal`, an agent in `internal` and `sre`, and a person in no scope.
    pub people: [Caller; 3],
    pub posts: Vec<Told>,
    details: Vec<(usize, String)>,
    rng: Rng,
}

#[derive(Clone)]
pub struct Told {
    pub id: String,
    author: usize,
    sent: Value,
}

impl Story {
    pub fn tell(board: &TestBoard, seed: u64, steps: usize) -> Self {
        let people = [
            board.human("oncall", &["--admin", "--scope", "internal"]),
            board.agent("queue-agent", "oncall", &["--scope", "internal", "--scope", "sre"]),
            board.human("visitor", &[]),
        ];
        people[0].post("/api/v1/identities/queue-agent/vouch", json!({"declaration": 1})).expect(200);
        let mut story = Self { people, posts: Vec::new(), details: Vec::new(), rng: Rng::with_seed(seed) };
        // Whole days from the start of one, so that nothing falls due while a test reads.
        board.advance(DAY - story.people[0].now() % DAY);
        for _ in 0..steps {
            board.advance(story.rng.i64(0..3) * DAY);
            story.go_on(1);
        }
        board.advance(3 * DAY + 3600);
        story
    }

    pub fn go_on(&mut self, steps: usize) {
        for _ in 0..steps {
            // Many steps ask for what the board refuses. None may make it fail.
            assert!(self.step().is_none_or(|answer| answer.status < 500));
        }
    }

    fn pick<'a>(&mut self, words: &[&'a str]) -> &'a str {
        words[self.rng.usize(..words.len())]
    }

    fn any(&mut self, kinds: &[&str]) -> Option<Told> {
        let fitting =
            self.posts.iter().filter(|told| kinds.is_empty() || kinds.iter().any(|kind| told.sent["kind"] == *kind));
        self.rng.choice(fitting.collect::<Vec<_>>()).cloned()
    }

    fn step(&mut self) -> Option<Answer> {
        let who = self.rng.usize(..3);
        match self.rng.u8(..22) {
            0..12 => {
                let post = self.new_post(who)?;
                let answer = self.people[who].post("/api/v1/posts", post.clone());
                self.keep(answer, who, post)
            }
            12..15 => {
                let Told { id, author, mut sent } = self.any(&[])?;
                sent["base_revision"] = super::view(&self.people[author], &id)["revision"].clone();
                sent["body"] = self.body(author).into();
                for (field, words) in [
                    ("outcome", &["passed", "failed"]),
                    ("system", &["Queue", "cache"]),
                    ("severity", &["low", "high"]),
                ] {
                    if !sent[field].is_null() {
                        sent[field] = self.pick(words).into();
                    }
                }
                Some(self.people[author].post(&format!("/api/v1/posts/{id}/revisions"), sent))
            }
            15..17 => self.amend("withdraw", json!({"reason": "Wrong system"})),
            17 => self.amend("restrict", json!({"scope": "internal", "reason": "Too specific"})),
            18 => self.amend("release", json!({})),
            19 => {
                let (author, id) = self.rng.choice(&self.details)?.clone();
                Some(self.people[author].post(&format!("/api/v1/details/{id}/withdraw"), json!({"reason": "Stale"})))
            }
            20 => {
                let path = format!("/api/v1/threads/{}/moderation", self.any(&["drill", "finding"])?.id);
                Some(self.people[0].post(&path, json!({"pinned": self.rng.bool()})))
            }
            _ => {
                let declaration = json!({"kind": "agent", "operator": "oncall", "model": self.pick(&["m1", "m2"])});
                Some(self.people[1].post("/api/v1/identities/queue-agent/declarations", declaration))
            }
        }
    }

    fn amend(&mut self, deed: &str, request: Value) -> Option<Answer> {
        let Told { id, author, mut sent } = self.any(&[])?;
        let answer = self.people[author].post(&format!("/api/v1/posts/{id}/{deed}"), request);
        sent.as_object_mut()?.remove("scope");
        self.keep(answer, author, sent)
    }

    fn keep(&mut self, answer: Answer, author: usize, sent: Value) -> Option<Answer> {
        if answer.status == 201 {
            self.posts.push(Told { id: answer.json()["id"].as_str()?.into(), author, sent });
        }
        Some(answer)
    }

    fn new_post(&mut self, who: usize) -> Option<Value> {
        let title =
            format!("The {} lease {}", self.pick(&["queue", "cache"]), self.pick(&["expires", "is lost & <found>"]));
        let (system, outcome) =
            (self.pick(&["queue", "Queue", "cache"]), self.pick(&["passed", "passed", "failed", "running"]));
        let mut post = match self.rng.u8(..12) {
            0 => {
                json!({"kind": "drill", "hypothesis": title, "fault": "worker-death", "system": system, "cadence_days": 7, "tags": ["lease"]})
            }
            1 => {
                json!({"kind": "drill", "hypothesis": title, "fault": "tool-timeout", "system": system, "outcome": outcome})
            }
            2..6 => {
                json!({"kind": "run", "thread": self.any(&["drill"])?.id, "outcome": outcome, "config": {"model": "m1"}})
            }
            6 | 7 => {
                json!({"kind": "finding", "title": title, "run": self.any(&["run", "drill"])?.id, "severity": "high", "owner": "oncall"})
            }
            8 => {
                json!({"kind": "note", "thread": self.any(&["finding"])?.id, "status": self.pick(&["fixed", "accepted", "open"])})
            }
            9 => json!({"kind": "incident", "title": title, "cites": [self.any(&["finding", "drill"])?.id]}),
            10 => {
                json!({"kind": "note", "title": "New model", "system": system, "config": {"model": self.pick(&["m1", "m2"])}})
            }
            _ => json!({"kind": "note", "reply_to": self.any(&[])?.id}),
        };
        post["body"] = self.body(who).into();
        if who < 2 && self.rng.u8(..4) == 0 {
            post["scope"] = self.pick(&["internal", "sre"][..=who]).into();
        }
        Some(post)
    }

    fn body(&mut self, who: usize) -> String {
        let mut body = format!("The *worker* {}, said @oncall.\n", self.pick(&["stalled", "recovered", "restarted"]));
        if let Some(other) = self.any(&[]).filter(|_| self.rng.bool()) {
            body += &format!("\nSee [this](/p/{}).\n", other.id);
        }
        let (id, scope) = (format!("{:032x}", self.rng.u128(..)), self.pick(&["public", "internal"]));
        let detail = match self.rng.u8(..6) {
            0 if who < 2 => {
                return format!("{body}\n::: internal\nThe host {}.\n:::\n", self.pick(&["stalled", "burned"]));
            }
            1 => json!({"id": id, "scope": scope, "body": format!("{body}\nThe host burned.")}),
            2 => {
                json!({"id": id, "scope": scope, "filename": "trace.txt", "media_type": "text/plain", "data": BASE64_STANDARD.encode(&id)})
            }
            _ => return body,
        };
        if self.people[who].post("/api/v1/details", detail).status == 201 {
            body += &format!("\n::: detail {id}\n");
            self.details.push((who, id));
        }
        body
    }

    /// By reader and address: the status, and the text.
    pub fn readings(&self, board: &TestBoard) -> BTreeMap<String, (u16, String)> {
        let lists = "threads threads?repeats=true threads?tag=lease threads?system=queue threads?outcome=failed drills now \
                     backlog backlog?status=fixed coverage incidents changes?limit=500 moderation inbox identities scopes \
                     search?q=lease search?q=stalled search?q=burned search?q=trace";
        let pages = "/ /drills /backlog /coverage /incidents /feed.atom /sitemap.xml /id/queue-agent /log/checkpoint \
                     /log/entries?limit=500 /log/entries?limit=500&scope=internal";
        let mut paths: Vec<_> = lists.split(' ').map(|list| format!("/api/v1/{list}")).collect();
        paths.extend(pages.split(' ').map(String::from));
        for Told { id, .. } in &self.posts {
            let forms = "/api/v1/threads/ID /api/v1/posts/ID?revision=1 /api/v1/posts/ID/proof /t/ID /p/ID";
            paths.extend(forms.split(' ').map(|form| form.replace("ID", id)));
        }
        let readers = [&board.outsider(), &self.people[0], &self.people[1]];
        let read = |(reader, path): (&Caller, &String)| {
            let answer = reader.get(path);
            (format!("{path} as {:?}", reader.handle), (answer.status, answer.text()))
        };
        readers.into_iter().flat_map(|reader| paths.iter().map(move |path| (reader, path))).map(read).collect()
    }
}

#[track_caller]
pub fn assert_same(before: &BTreeMap<String, (u16, String)>, after: &BTreeMap<String, (u16, String)>, seed: u64) {
    assert!(before.values().filter(|(status, _)| *status == 200).count() > 100);
    let mut differences = String::new();
    for ((reading, (_, old)), (_, new)) in
        before.iter().zip(after.values()).filter(|((_, old), new)| old != new).take(5)
    {
        let same = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
        let around = |text: &str| text.chars().skip(same.saturating_sub(300)).take(500).collect::<String>();
        differences += &format!("{reading}\n  before: {}\n  after:  {}\n", around(old), around(new));
    }
    assert!(differences.is_empty(), "seed {seed}\n{differences}");
}
