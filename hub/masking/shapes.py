"""What secrets look like. Run as a program, it prints the patterns compiled and pickled."""

import pickle
import sys

import regex
from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins.keyword import DENYLIST

# Not inside a word, though a colour or a written-out line break may come first.
_START = r"(?<![A-Za-z0-9](?<!\\[nrt]|\[[\d;]{0,20}m))"
# What begins with a sign is a reference or a placeholder.
_LITERAL = r"(?![$<{\[])"
_UNQUOTED = r"[^\s\"'`()\[\],;\u3000-\u9fff\uff00-\uffef]"
# Names in code seldom have a digit, except these.
_NAME_IN_CODE = r"(?i:sha\d{1,3}|base\d\d|utf-?\d\d?|oauth2|int\d\d?|argon2|ed25519|md5|s3[_.]|_v\d|[a-z_.-]){1,80}+"
_BARE = (
    rf"{_LITERAL}(?={_UNQUOTED}{{0,200}}?\d)(?!{_NAME_IN_CODE}(?!{_UNQUOTED}))"
    rf"{_UNQUOTED}{{8,200}}+(?![(\[]){_UNQUOTED}*+"
)
_QUOTED = rf"\\?[\"'`]\K{_LITERAL}(?:[^\s\"'`\\]|\\[^\s\"'`]){{6,4000}}+(?=\\?[\"'`])"
_VALUE = rf"(?:{_QUOTED}|\K{_BARE})"

# Where the library finds only a part, is slow on a long line, or has no pattern.
_MORE = (
    # To its last line or, if that is missing, for as long as it goes on.
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?![\"'`])[\s\S]{0,7000}?-----END [A-Z ]*-----"
    r"|(?:[\s\S]{0,100}?[A-Za-z0-9+/=]{40,}+)*+(?:\s+[A-Za-z0-9+/=]++(?m:$))*+)",
    rf"(?:[Bb]earer|Basic|: [Tt]oken) \K(?!{_NAME_IN_CODE}(?![\w+/=])(?<![A-Z].{{0,15}}))"
    r"(?=[A-Za-z]*+[\d._=-])[\w.~+/=-]{16,}",
    # As in an env file, where any value counts that is no path and no look-up.
    r"=(?<=(?:(?<!PRIMARY|FOREIGN|SORT|CACHE|PARTITION)_KEY(?:_BASE)?|TOKEN|SECRET|PASSWORD|PASSWD|_PASS|_PWD)"
    r"(?:_?\d{1,2})?=)(?![\"']?(?:[$<~{(\[]|/(?![A-Za-z0-9+/]{39}\b)|os\.|process\.env))"
    r"(?:[\"']\K\w[^\n\"']{5,200}+(?=[\"'])|[\"']?\K[^\s\"']{6,})",
    rf"://[^/:@\s]{{0,200}}+:\K{_LITERAL}(?!\d+[?#])[^/@\s\"']{{1,500}}+(?=@)",
    r"://\K(?=[A-Za-z]*+\d)\w{20,200}+(?=@)",
    rf"{_START}sk-(?:[A-Za-z]{{2,8}}-(?=[a-z-]{{0,40}}+[A-Z\d_])[\w-]{{20,}}|[A-Za-z0-9]{{24}}[\w-]*)",
    r"AIza[\w-]{35}",
    rf"{_START}(?:github_pat|gh[pousr])_\w{{16,}}",  # Also one that has been cut short.
    rf"{_START}(?:(?:hf|npm|gsk|whsec|[rs]k_test)_|xai-|AGE-SECRET-KEY-|AKCp)(?=[A-Za-z]{{0,99}}+\d|[A-Za-z]{{34}})"
    r"[A-Za-z0-9]{24,}",
    r"eyJ[\w-]{8,}+(*SKIP)\.[\w-]{8,}+(?:\.[\w-]*)?",
    # On a command line.
    rf"--(?:[a-z]{{1,20}}-)?(?:password|token|secret|api-?key) {_VALUE}",
    rf" -(?:u|-user) (?<=curl .{{0,300}})[\"']?[^\s:]{{1,100}}+:\K{_LITERAL}[^\s\"']+",
    rf" -p(?:(?<=mysql.{{0,200}})|(?<=sshpass -p) )[\"']?\K{_LITERAL}[^\s\"']{{4,}}",
    r"ookie: (?<=[Cc]ookie: )\K[\w.-]{1,100}+=[^\n\"']{16,}",
)
_MORE_NAMES = (
    *("token", "access_?key", "api[ -]key", "(?:encryption|signing|master)_?key", "passphrase", "[_;]pwd"),
    *("passwort", "mot de passe", "senha", "密码", "密碼", "密钥", "パスワード", "비밀번호", "пароль", "Пароль"),
)
# After a word such as "password": a value in quotes, or a bare one with a digit. Each finds the sign first, and the
# word then behind it, which is ten times as fast.
_NAMED_VALUES = (
    r"(?:[:=\uff1a是]|is )(?<=(?i:(?:NAMES)(?:_?key)?)[\\\"'`\]*]{0,3}(?:: ?&?(?i:str|string))?"
    r"(?:[ \t]{0,40}[:=\uff1a是]| (?:for \w{1,30} )?is ))(?!:)[=>]?(?:\*\*)?[ \t]{0,40}+"
    # A parser's tokens are words.
    rf"(?!(?<=\btoken\W{{1,6}})[\"'][a-z_]{{1,12}}[\"']){_VALUE}",
    # A phrase, unless it is a label that speaks of the password.
    r"[\"'](?<=(?i:password|passphrase)[\"']? {0,40}[:=] ?.)\K(?!.{0,40}?(?i:password))\w[^\n\"']{7,200}+(?=[\"'])",
    rf">(?<=<\w{{0,20}}(?i:NAMES)>)\K{_LITERAL}[^\s<]{{6,4000}}+(?=</)",
    rf", (?<=\([\"']\w{{0,40}}_(?:PASSWORD|SECRET|TOKEN|API_KEY)[\"'], ){_QUOTED}",
    rf"value: (?<=(?:_KEY|TOKEN|SECRET|PASSWORD)\s{{1,40}}value: ){_VALUE}",
)
# An address is no secret. The next takes as long as all the rest together, and finds only named values. The patterns
# above cover the others, which take quadratic time on one long line, or match ordinary words.
_LEFT_OUT = (
    *("IPPublicDetector", "IbmCloudIamDetector"),
    *("NpmDetector", "OpenAIDetector", "JwtTokenDetector", "ArtifactoryDetector"),
)


def compiled() -> list["regex.Pattern[str]"]:
    every: dict[str, type] = get_mapping_from_secret_type_to_class()
    detectors = [each for each in every.values() if each.__name__ not in _LEFT_OUT]
    # The library only has to find a key, so it may stop before the key's end.
    theirs = [
        (rf"(?:{pattern.pattern})(?:(?<=[A-Za-z0-9])[A-Za-z0-9]+)?", pattern.flags)
        for each in detectors
        for pattern in getattr(each, "denylist", ())
    ]
    names = "|".join(word for word in (*DENYLIST, *_MORE_NAMES) if word != "pwd")
    ours = [(pattern.replace("NAMES", names), regex.ASCII) for pattern in (*_MORE, *_NAMED_VALUES)]
    # Compiled again, because `re` would hold the interpreter's lock for as long as it searches.
    return [regex.compile(pattern, flags) for pattern, flags in (*ours, *theirs)]


if __name__ == "__main__":
    pickle.dump(compiled(), sys.stdout.buffer)
