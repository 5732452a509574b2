use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::forum::{POSTS, note};
use crate::support::{TestBoard, wait_for};

#[test]
fn sigkill_under_concurrent_writers_loses_nothing_acknowledged_and_resending_duplicates_nothing() {
    let mut board = TestBoard::start();
    let author = board.member("author");
    let mut titles = Vec::new();
    for round in 0..3 {
        let acknowledged = AtomicUsize::new(0);
        let sent: Vec<_> = std::thread::scope(|scope| {
            let (author, acknowledged) = (&author, &acknowledged);
            let write_until_killed = move |writer| {
                let mut sent = Vec::new();
                for number in 0..1000 {
                    let title = format!("{round}-{writer}-{number}");
                    let request = author.posting(POSTS, &note(&title, "Text\n\n::: internal\nDetail\n:::"));
                    let answer = request.try_send().ok();
                    let killed = answer.is_none();
                    sent.push((title, request, answer));
                    if killed {
                        break;
                    }
                    acknowledged.fetch_add(1, SeqCst);
                }
                sent
            };
            let writers: Vec<_> = (0..8).map(|writer| scope.spawn(move || write_until_killed(writer))).collect();
            wait_for("some posts", || (acknowledged.load(SeqCst) > 30).then_some(()));
            board.kill();
            writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
        });
        board.restart();
        for (title, request, answer) in sent {
            if let Some(answer) = &answer {
                let post = author.post_at(answer.clone().expect(201).json()["id"].as_str().unwrap());
                assert_eq!(
                    (post["title"].as_str(), post["details"].as_array().unwrap().len()),
                    (Some(title.as_str()), 1)
                );
            }
            let again = request.send().expect(201);
            assert!(answer.is_none_or(|first| first == again));
            titles.push(title);
        }
    }
    let mut stored = author.paged("/api/v1/threads", "title");
    stored.sort();
    titles.sort();
    assert_eq!(stored, titles);
}
