//! Seeded text whose words are as unevenly common as those of real prose.

use fastrand::Rng;

const COMMON: &str = "the a to and of was in it worker after with that not on is for agent tool when no from retry but \
    subtask queue timeout run lease error result call answer model at we two had this seconds then again empty planner \
    request never lost returned before each one first second check failed held context message stale killed restart \
    fallback budget latency backoff duplicate delivery parent child retrieval source prompt token limit waited logged";
const SYLLABLES: [&str; 20] = [
    "ba", "con", "de", "er", "fi", "gra", "hol", "in", "ka", "lo", "men", "nu", "or", "pre", "qui", "re", "sta",
    "tion", "ver", "zo",
];
pub const VOCABULARY: usize = 50_000;

static WORDS: std::sync::LazyLock<Vec<String>> = std::sync::LazyLock::new(|| {
    let made_up = (20..).map(|number: usize| {
        let digits = std::iter::successors(Some(number), |rest| Some(rest / 20).filter(|rest| *rest > 0));
        digits.map(|rest| SYLLABLES[rest % 20]).collect()
    });
    COMMON.split_whitespace().map(String::from).chain(made_up).take(VOCABULARY).collect()
});

/// A rank below `count`, drawn by Zipf's law.
pub fn zipf(random: &mut Rng, count: usize) -> usize {
    (((count + 1) as f64).powf(random.f64()) as usize - 1).min(count - 1)
}

pub fn word(rank: usize) -> &'static str {
    &WORDS[rank]
}

pub fn words(random: &mut Rng, count: usize) -> String {
    (0..count).map(|_| word(zipf(random, VOCABULARY))).collect::<Vec<_>>().join(" ")
}

/// About 70 words of Markdown.
pub fn body(random: &mut Rng) -> String {
    let (first, second) = (random.usize(15..55), random.usize(10..40));
    let mut body = format!(
        "{}. See `{}` and INC-{}.\n\n{}.",
        words(random, first),
        words(random, 1),
        random.u32(1000..9999),
        words(random, second)
    );
    if random.u8(..4) == 0 {
        body += &format!("\n\n- **{}**\n- {}\n\n```\n{}\n```", words(random, 3), words(random, 6), words(random, 10));
    }
    body
}
