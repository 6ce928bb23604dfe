//! Keeps a secret that has slipped out of its option, as in `--user alice secret`, out of the error for it.

/// Such words stand in `message` by their place among `arguments`, which leave the program's name out.
pub(super) fn withhold(mut message: String, arguments: &[String]) -> String {
    for (index, word) in arguments.iter().enumerate().filter(|&(index, _)| may_be_secret(&arguments[..=index])) {
        let value = word.strip_prefix("--").and_then(|option| option.split_once('=')).map_or(&**word, |(_, it)| it);
        for quoted in [format!("'{value}'"), format!("{value:?}")] {
            message = message.replace(&quoted, &format!("[word {}, which may be a secret]", index + 1));
        }
    }
    message
}

/// Of the last of these words.
fn may_be_secret(words: &[String]) -> bool {
    let Some(word) = words.last() else { return false };
    let is_in_address = word.contains(':') && word.contains('@');
    let is_setting = word.contains('=') && (word.contains("password") || word.contains("jaas"));
    let follows_secret = words.iter().rposition(|word| word.starts_with('-')).is_some_and(|index| {
        let (option, value_words) = words[index].split_once('=').map_or((&*words[index], 1), |(option, _)| (option, 0));
        ["--user", "--set"].contains(&option) && index + value_words < words.len() - 1
    });
    is_in_address || is_setting || follows_secret
}

/// Whether a password is missing from its option, and is followed by a word that looks like another option.
pub(super) fn looks_like_option(arguments: &[String]) -> bool {
    (1..arguments.len()).filter(|&index| arguments[index].starts_with('-')).any(|index| {
        let before = &arguments[index - 1];
        let user = before.strip_prefix("--user=").or((index > 1 && arguments[index - 2] == "--user").then_some(before));
        user.is_some_and(|user| user.split_once(':').is_none_or(|(_, password)| password.is_empty()))
            || before.trim_end_matches('=').ends_with(".password")
    })
}
