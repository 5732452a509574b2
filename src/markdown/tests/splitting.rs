use super::id;
use crate::markdown::invariants::{check_text, detail};
use crate::markdown::split::Block;
use crate::markdown::*;
use crate::model::{Kind, Post, Scope};

fn blocks(body: &str) -> Vec<(String, String)> {
    split(body).unwrap().blocks.into_iter().map(|block| (block.scope.to_string(), block.text)).collect()
}

fn refused_at(body: &str) -> u32 {
    split(body).map(|parts| parts.outer_text()).expect_err(body).line.unwrap()
}

#[test]
fn a_block_leaves_one_line_whatever_its_scope_and_length() {
    let parts = split("Before\n\n::: internal sre\n\nlease_until was NULL\n\n:::\nAfter").unwrap();
    assert_eq!(parts.blocks, [Block { scope: "sre".parse().unwrap(), text: "lease_until was NULL".into(), line: 3 }]);
    assert_eq!(parts.body(&[id(1)]), format!("Before\n\n::: detail {}\nAfter\n", id(1)));
    assert_eq!(parts.outer_text(), "Before\n\n\n\n\n\n\nAfter\n");
    assert!(!parts.is_verbatim());
}

#[test]
fn case_spacing_and_line_ends_do_not_matter() {
    for body in [
        ":::internal\nx\n:::",
        "   :::\tINTERNAL  \r\nx\r\n  :::  \r\n",
        "a\r::: Internal\rx\r:::\r",
        ":::: internal\nx\n::::",
        "：：：\u{3000}ｉｎｔｅｒｎａｌ\nx\n：：：",
        "\u{feff}:\u{200b}::\u{a0}inter\u{ad}nal\nx\n: : :",
        "\\::: internal\nx\n\\:\\:\\:",
    ] {
        assert_eq!(blocks(body), [("internal".into(), "x".into())], "{body:?}");
    }
}

#[test]
fn what_might_be_a_marker_is_refused_at_its_line() {
    for line in [
        "::: internal",
        "::: intrenal",
        "::: private",
        "::: sre",
        "::: details",
        "::: іnternal",
        "::: internal public",
        "::: internal two words",
        "::: internal the host is db-7 :::",
        "::: {.internal}",
        ":::note internal",
        ":: internal",
        "::internal",
        ": internal",
        ";;; internal",
        "!!! internal",
        "<internal>",
        "> [!INTERNAL]",
        "```internal",
        "    ::: internal",
        "\t::: internal",
        "> ::: internal",
        "- ::: internal",
        "1. ::: internal",
        "## ::: internal",
        "**::: internal**",
        "`::: internal`",
        "| ::: internal | x |",
        "Some text ::: internal",
        "a\u{2028}::: internal",
        "<!-- ::: internal -->",
        "<!-- internal -->",
        "::<!-- -->: internal",
        "<!-- never closed",
        ":::",
        "> ::: detail 0123456789abcdef0123456789abcdef",
        "::: detail 123",
    ] {
        assert_eq!(refused_at(&format!("Lesson\n\n{line}\nsecret\n")), 3, "{line}");
    }
}

#[test]
fn code_does_not_excuse_a_marker() {
    assert_eq!(refused_at("```\nlog\n::: internal\nsecret\n:::\n"), 3);
    assert_eq!(
        refused_at("```\nlog\n::: internal\n```\nsecret\n```\n:::\n"),
        3,
        "a later fence closes the runaway one"
    );
    assert_eq!(refused_at("```\nlog\n<!-- secret -->\n"), 3);
    assert_eq!(refused_at("::: internal\n```\nlog\n:::\npublic\n"), 4);
    assert_eq!(refused_at("::: internal\n1. step\n   ```\n:::\nsecret\n"), 4, "the list item ends the fence");
}

#[test]
fn a_block_that_was_left_open_does_not_swallow_one_of_another_scope() {
    assert_eq!(refused_at("::: internal\na\n::: internal sre\nb\n:::\n"), 3);
    assert_eq!(refused_at("::: internal\n:::\nsecret\n"), 1);
    assert_eq!(refused_at("::: internal\na\n:::\nsecret\n:::\n"), 5);
}

#[test]
fn colons_inside_a_block_do_not_end_it_early() {
    for inside in [
        "```\n:::\n```",
        "~~~~\n```\n:::\n~~~~",
        ":::note\na\n:::",
        "- :::tip\n  a\n  :::",
        "::::::::::",
        "> :::",
        ":::8080",
    ] {
        let text = format!("{inside}\nsecret");
        assert_eq!(blocks(&format!("::: internal\n{text}\n:::\n")), [("internal".into(), text)]);
    }
}

#[test]
fn admonitions_and_pasted_colons_are_ordinary_text() {
    for body in [
        ":::note\nBe careful.\n:::\r\n",
        "::: warning Internal server errors follow\nx\n:::",
        ":::tip[Title]\nx\n:::",
        "::: {.callout-note}\nx\n:::",
        ":::8080\n:::*    LISTEN\ntcp6 0 0 :::22 :::* LISTEN\n::1\n:::ffff:10.0.0.1",
        "a::internal and crate::internal::f and\n::internal::Foo()",
        "'1 day' :: interval",
        "Open a block with `::: internal`, and close it with `:::`.",
        "```\n:::\n::: anything\n<internal>\n<!-- kept -->\n```",
        "> ```\n> :::\n> ```",
        "Write `<!-- x -->` for a comment.",
        "## Internal\n\n**Internal:** the error was internal: 500.\n::::::::::::::",
    ] {
        let parts = split(body).expect(body);
        assert!(parts.is_verbatim() && parts.body(&[]) == body, "{body}");
    }
}

#[test]
fn comments_reach_nobody_and_their_author_is_told() {
    let parts = split(
        "a <!-- one --> b\n<!--\ntwo\n-->\n[//]: # (three)\n    <!-- four -->\n::: internal\nc<!--five-->\n:::\n",
    )
    .unwrap();
    assert_eq!(parts.body(&[id(1)]), format!("a  b\n::: detail {}\n", id(1)));
    assert_eq!(parts.blocks[0].text, "c");
    assert_eq!(parts.warnings, ["Left out 5 HTML comments: no reader gets them."]);
    assert_eq!(clean_detail("a<!-- b -->").unwrap().0, "a\n");
    assert_eq!(refused_at("<!<!-- a -->-- secret -->"), 1);
    assert_eq!(refused_at("<!--\n```\n-->\n<!-- secret -->\n```"), 4);
}

#[test]
fn markers_and_comments_are_refused_where_there_can_be_no_block() {
    assert_eq!(clean_detail("a\n::: internal sre\nb\n:::").unwrap_err().line, Some(2));
    for text in ["::: internal", "Kill ::: internal db-7 :::", "a <!-- b -->"] {
        let post = Post { tags: vec![text.into()], ..Post::new(Kind::Note) }.tidy();
        assert_eq!(check_fields(&post).unwrap_err().field.as_deref(), Some("tags"), "{text}");
    }
    assert_eq!(check_plain("title", "Listening on :::8080 in a::internal"), Ok(()));
}

#[test]
fn a_revision_keeps_the_ids_of_equal_text_first_and_never_crosses_scopes() {
    let (internal, sre) = (Scope::internal(), "sre".parse().unwrap());
    let previous = [
        detail(id(1), &internal, "a"),
        detail(id(2), &internal, "b\n"),
        detail(id(3), &sre, "c"),
        detail(id(4), &internal, "d"),
    ];
    let body = format!("::: internal\nnew\n:::\n::: internal\na\n:::\n::: internal\nc\n:::\n::: detail {}", id(4));
    assert_eq!(split(&body).unwrap().reuse_ids(&previous), [Some(id(2)), Some(id(1)), None]);
}

#[test]
fn editing_and_quoting_keep_a_detail_inside_its_block_whatever_it_holds() {
    let details = [detail(id(1), &"sre".parse().unwrap(), "a\n:::\nsecret")];
    let body = format!("Lesson ![graph](detail:{})\n::: detail {}\n::: detail {}\n", id(3), id(1), id(2));
    let edited = rejoin(&body, &details);
    assert_eq!(blocks(&edited), [("sre".into(), "a\n:::\nsecret".into())]);
    assert_eq!(split(&edited).unwrap().body(&[id(1)]), body);
    let reply = split(&quote(&body, &details)).unwrap();
    assert_eq!(reply.blocks[0].text, "> a\n> :::\n> secret");
    assert_eq!(reply.outer_text().trim_end_matches(['>', '\n']), "> Lesson graph");
}

#[test]
fn a_programs_output_is_never_taken_for_a_marker() {
    for output in
        ["::internal<T>", "```\n:::\n::: internal", "<!-- a", "&#58;&#58;&#58; internal", "\u{1b}[31m::: private"]
    {
        check_text(output);
    }
    assert_eq!(escape("a_b\n:::8080"), "a\\_b :::8080");
}
