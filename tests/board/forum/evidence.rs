use super::*;
use crate::support::TestBoard;

#[test]
fn only_real_raster_images_show_inline_and_nothing_can_run_in_the_boards_origin() {
    let board = TestBoard::start();
    let author = board.member("author");
    let script = b"<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>";
    let files = [
        ("graph.png", "application/octet-stream", PNG, "image/png", "inline"),
        ("fake.png", "image/png", script, "application/octet-stream", "attachment"),
        ("a\"; é.svg", "image/svg+xml", script, "application/octet-stream", "attachment"),
        ("page.html", "text/html", script, "application/octet-stream", "attachment"),
    ];
    for (name, declared, bytes, served, disposition) in files {
        let file = author.file("public", name, declared, bytes);
        let id = author.publish(note("Evidence", &format!("![evidence](detail:{file})")));
        let answer = board.outsider().get(&format!("/p/{id}/files/{file}")).expect(200);
        assert_eq!(
            (answer.header("content-type"), answer.header("x-content-type-options"), &answer.body[..]),
            (served, "nosniff", bytes)
        );
        assert!(
            answer.header("content-disposition").starts_with(disposition)
                && answer.header("content-security-policy").contains("sandbox")
        );
        assert_eq!(answer.header("content-disposition").matches('"').count(), 2);
        assert_eq!(board.outsider().page(&format!("/t/{id}")).contains("<img"), disposition == "inline");
    }
}

#[test]
fn a_file_of_ten_mebibytes_is_kept_and_a_larger_one_is_refused() {
    let board = TestBoard::start();
    let author = board.member("author");
    let bytes = vec![b'x'; 10 << 20];
    let file = author.file("internal", "big.log", "text/plain", &bytes);
    let id = author.publish(note("Big", &format!("::: detail {file}")));
    assert!(author.get(&format!("/p/{id}/files/{file}")).body == bytes);
    let data = BASE64_STANDARD.encode([&bytes[..], b"x"].concat());
    let larger =
        json!({"id": new_detail_id(), "scope": "internal", "filename": "a", "media_type": "text/plain", "data": data});
    author.post("/api/v1/details", larger).refused(413, "10485760");
}

#[test]
fn a_file_is_never_more_public_than_the_text_around_it() {
    let board = TestBoard::start();
    let author = board.member("author");
    let file = author.file("public", "graph.png", "image/png", PNG);
    author
        .post(POSTS, note("In a block", &format!("::: internal\n![graph](detail:{file})\n:::")))
        .refused(422, "not a file of yours in internal");
    author.post(POSTS, scoped(note("In a scope", &format!("::: detail {file}")), "internal")).refused(422, "is public");
}
