//! Made-up secrets for tests. They are put together here, so that no scanner takes the source for a leak.

pub fn token(prefix: &str, length: usize) -> String {
    prefix.chars().chain("Zq7Xk2Vb9".chars().cycle().take(length)).collect()
}

pub fn private_key(line_prefix: &str, line_end: &str) -> String {
    let edge = |word| format!("-----{word} RSA PRIVATE KEY-----");
    let lines = [edge("BEGIN"), token("MII", 61), token("", 64), token("/", 63), token("", 10) + "==", edge("END")];
    lines.map(|line| format!("{line_prefix}{line}{line_end}")).concat()
}
