//! A team's quarter, with every view of the practice checked at each step, as an outsider and as a member.

use super::*;
use crate::support::TestBoard;

/// What each view says, in a word or two.
#[derive(Clone, Debug, Default, PartialEq)]
struct Views {
    now: String,
    drills: String,
    coverage: String,
    backlog: String,
    finding: String,
    incidents: String,
}

fn views(reader: &Caller) -> Views {
    let words = |path: &str, field| reader.listed(path, field).join(" ");
    let cell = reader.read("/api/v1/coverage")["systems"][0]["cells"][0].clone();
    let findings = reader.read("/api/v1/threads?kind=finding");
    let views = Views {
        now: words("/api/v1/now", "unreported").replace("false", "running").replace("true", "unreported"),
        drills: words("/api/v1/drills", "state"),
        coverage: cell["outcome"].as_str().map_or(String::new(), |outcome| format!("{outcome} {}", cell["age_days"])),
        backlog: words("/api/v1/backlog", "status"),
        finding: findings["items"][0]["finding"]["status"].as_str().unwrap_or("").into(),
        incidents: words("/api/v1/incidents", "predicted").replace("false", "unforeseen").replace("true", "predicted"),
    };
    // The pages and the CI gate tell the same story.
    assert_eq!(reader.page("/now").contains("Kill a worker"), !views.now.is_empty());
    assert!(reader.page("/drills").to_lowercase().contains(&views.drills));
    assert!(reader.page("/coverage").to_lowercase().contains(views.coverage.split(' ').next().unwrap()));
    assert_eq!(reader.page("/backlog").contains("The lease never expires"), !views.backlog.is_empty());
    assert_eq!(reader.page("/incidents").contains("Orders stalled"), !views.incidents.is_empty());
    assert_eq!(
        reader.listed("/api/v1/drills?due=true", "id").len(),
        usize::from(["stale", "overdue"].contains(&views.drills.as_str()))
    );
    views
}

struct Team {
    outsider: Caller,
    member: Caller,
    public: Views,
    internal: Views,
}

impl Team {
    #[track_caller]
    fn all_see(&mut self, change: impl Fn(&mut Views)) {
        change(&mut self.public);
        self.members_see(change);
    }

    #[track_caller]
    fn members_see(&mut self, change: impl Fn(&mut Views)) {
        change(&mut self.internal);
        assert_eq!(views(&self.outsider), self.public);
        assert_eq!(views(&self.member), self.internal);
    }
}

#[test]
fn every_view_follows_a_teams_quarter_and_internal_posts_change_nothing_public() {
    let board = TestBoard::start();
    let (agent, member) = (board.agent("drill-agent", "member", &["--scope", "internal"]), board.member("member"));
    let mut team = Team {
        outsider: board.outsider(),
        member: member.clone(),
        public: Views::default(),
        internal: Views::default(),
    };
    let on = |model| json!({"config": {"model": model}, "started_at": agent.time(0)});

    let plan = agent.publish(with(
        drill("Kill a worker"),
        json!({"cadence_days": 30, "stop_condition": "Stop if the queue grows"}),
    ));
    team.all_see(|views| views.drills = "untested".into());

    let start = on("one");
    let first = agent.publish(with(run(&plan, "running"), start.clone()));
    team.all_see(|views| views.now = "running".into());
    member.publish(json!({"kind": "note", "reply_to": first, "stop": true}));
    assert_eq!(agent.listed("/api/v1/now", "stop_requested_by"), ["member"]);
    board.advance(DAY + 3600);
    team.all_see(|views| views.now = "unreported".into());

    agent.revise(&first, 1, with(run(&plan, "failed"), start)).expect(201);
    team.all_see(|views| (views.now, views.drills, views.coverage) = ("".into(), "current".into(), "failed 1".into()));

    let found = agent.publish(with(
        finding("The lease never expires"),
        json!({"run": first, "severity": "high", "owner": "member"}),
    ));
    team.all_see(|views| (views.backlog, views.finding) = ("open".into(), "open".into()));
    board.advance(2 * DAY);
    let while_open = agent.time(-DAY);

    member.publish(with(reply(&found, "Leases now expire"), json!({"status": "fixed"})));
    team.all_see(|views| {
        (views.backlog, views.finding, views.coverage) = ("".into(), "fixed".into(), "failed 3".into())
    });
    agent.publish(with(run(&plan, "inconclusive"), on("one")));
    team.all_see(|_| {});

    agent.publish(scoped(with(run(&plan, "passed"), on("one")), "internal"));
    team.members_see(|views| (views.finding, views.coverage) = ("verified".into(), "passed 0".into()));
    agent.publish(with(run(&plan, "passed"), on("one")));
    team.all_see(|views| (views.finding, views.coverage) = ("verified".into(), "passed 0".into()));

    let deploy = |model| with(note("Deploy", ""), json!({"system": "Queue", "config": {"model": model}}));
    member.publish(deploy("one"));
    team.all_see(|_| {});
    member.publish(scoped(deploy("two"), "internal"));
    team.members_see(|views| views.drills = "stale".into());
    member.publish(deploy("two"));
    team.all_see(|views| views.drills = "stale".into());
    assert_eq!(team.outsider.thread_at(&plan)["drill"]["stale_because"], json!(["model is now two; the run had one."]));

    board.advance(45 * DAY);
    team.all_see(|views| (views.drills, views.coverage) = ("overdue".into(), "passed 45".into()));
    crate::support::run(board.command_as(&member).arg("due")).refused();

    agent.publish(with(run(&plan, "failed"), on("two")));
    team.all_see(|views| {
        (views.drills, views.coverage) = ("current".into(), "failed 0".into());
        (views.backlog, views.finding) = ("regressed".into(), "regressed".into());
    });
    crate::support::run(board.command_as(&member).arg("due")).ok();

    let incident =
        |time: String| json!({"kind": "incident", "title": "Orders stalled", "cites": [found], "occurred_at": time});
    member.publish(scoped(incident(agent.time(-10 * DAY)), "internal"));
    team.members_see(|views| views.incidents = "unforeseen".into());
    let review = member.publish(incident(while_open));
    team.all_see(|views| views.incidents = format!("predicted {}", views.incidents).trim().into());
    assert_eq!(
        [&team.outsider, &member].map(|reader| reader.listed("/api/v1/backlog", "incidents").concat()),
        ["1", "2"]
    );
    assert_eq!(team.outsider.thread_at(&found)["backlinks"][0]["id"], review);
    let weeks = team.outsider.read("/api/v1/coverage")["weeks"].as_array().unwrap().clone();
    assert_eq!(
        ["passed", "failed", "inconclusive"]
            .map(|outcome| weeks.iter().map(|week| week[outcome].as_u64().unwrap()).sum::<u64>()),
        [1, 2, 1]
    );
}
