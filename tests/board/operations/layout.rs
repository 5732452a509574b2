//! The source against docs/architecture.md.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Both,
    Server,
    Client,
}

fn floors() -> BTreeMap<String, (u8, Side)> {
    let name = Regex::new(r"`(\w+)`").unwrap();
    let mut floors = BTreeMap::new();
    for row in include_str!("../../../docs/architecture.md").lines() {
        let ["", floor, server, client, ""] = row.split('|').map(str::trim).collect::<Vec<_>>()[..] else { continue };
        let Some(Ok(number)) = floor.split(',').next().map(str::parse) else { continue };
        for (cell, side) in
            [(server, if client.is_empty() { Side::Both } else { Side::Server }), (client, Side::Client)]
        {
            floors.extend(name.captures_iter(cell).map(|found| (found[1].to_owned(), (number, side))));
        }
    }
    floors
}

fn sources(path: PathBuf) -> Vec<PathBuf> {
    fs::read_dir(&path).map_or(vec![path], |entries| entries.flat_map(|entry| sources(entry.unwrap().path())).collect())
}

#[test]
fn imports_run_one_way_as_the_architecture_page_says() {
    let (floors, source) = (floors(), Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let import = Regex::new(r"\bcrate::(?:\{([^;]*)|(\w+))").unwrap();
    for path in sources(source.clone()) {
        let module =
            path.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if ["lib", "main", "fuzzing"].contains(&module) {
            continue;
        }
        let ((floor, side), text) = (floors[module], fs::read_to_string(&path).unwrap());
        let named = import.captures_iter(&text).filter_map(|found| found.get(1).or(found.get(2)));
        for other in
            named.flat_map(|names| names.as_str().split(|c: char| !c.is_alphanumeric())).filter(|name| *name != module)
        {
            let allowed = floors.get(other).is_none_or(|&(below, theirs)| {
                below < floor && (side == Side::Both || theirs == Side::Both || side == theirs)
            });
            assert!(allowed, "{} imports {other}", path.display());
        }
        for (library, home) in [("rusqlite::", "store"), ("maud::", "views")] {
            assert!(module == home || !text.contains(library), "{} uses {library}", path.display());
        }
    }
}
