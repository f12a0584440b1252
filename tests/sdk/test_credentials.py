import json

import pytest

from agentotel.sdk.content.masking import mask

# Made up. Prefixes are joined on here so that secret scanners leave the file alone.
WORD = "Zebrafish"
LONG = WORD + "0123456789abcdefghijklmnopqrstuv"
PREFIXES = "gsk_ xai- npm_ whsec_ ya29. SG. pypi- hvs. shpat_ GOCSPX- lsv2_pt_ xapp-1- r8_".split()
TEXTS = [
    f"password: {WORD}",
    f"db:\n  password: correct {WORD} staple\n  port: 5432",
    f"user,password\r\nada,{WORD}\r\n",
    f"\ufeffPassword,user\n{WORD},ada",
    f'"name","API key","plan"\n"Byron, Ada","a,{WORD}","free"',
    f"id\tdb_password\n1\tx\n2\t{WORD}",
    f"id;token;note\n;{WORD};",
    f"Accounts:\n\n| User | **Password** |\n|---|---|\n| ada | {WORD} |",
    f" id | secret \n----+--------\n  1 | {WORD}\n(1 row)",
    f"Log in with password: {WORD}",
    f"my password is {WORD}7, thanks",
    f"**Password:** {WORD}",
    f"export NPM_TOKEN={WORD}",
    f"STRIPE_KEY={WORD}",
    f"SECRET_KEY_BASE={WORD}",
    f"DB_PASS='two {WORD}'",
    f"PGPASSWORD=a,b&{WORD} psql",
    f"aws_secret_access_key    = {WORD}",
    f"Host=db;Uid=sa;Pwd={WORD};",
    f"AccountName=shop;AccountKey={WORD}==;EndpointSuffix=example.com",
    f"Cookie: theme=dark; sid={WORD}",
    f"Set-Cookie: sid={WORD}; HttpOnly",
    f"Authorization: Basic {WORD}",
    f'Authorization: Digest username="a", response="{WORD}"',
    f"curl -H 'X-Api-Key: {WORD}' example.com",
    f"API key: {WORD}",
    f"curl -u ada:{WORD} example.com",
    f"mysql -u root -p{WORD}",
    f"deploy --api-token {WORD}",
    f"CREATE USER ada WITH PASSWORD '{WORD}'",
    f"machine example.com login ada password {WORD}",
    f"<db><Password>{WORD}</Password></db>",
    f'<add key="ApiKey" value="{WORD}"/>',
    f"- name: DB_PASSWORD\n  value: {WORD}",
    f"'password' => '{WORD}'",
    f'got {{"token": "a {WORD}"}} back',
    f'got {{\\"token\\": \\"{WORD}\\"}} back',
    str({"api_keys": ["one", WORD]}),
    f"postgres://app:p@{WORD}@db/shop",
    f"https://example.com/a?X-Amz-Signature={LONG}",
    f"https://hooks.slack.com/services/T0/B0/{LONG}",
    f"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n{WORD}\n",
    f"password: |\n  {WORD}\n",
    f"db:\n  credentials:\n    user: ada\n    key: {WORD}\n  port: 1",
    f"api_keys:\n- one\n- {WORD}",
    f"DB_PASSWORD_PROD={WORD}",
    f"db_pw={WORD}",
    f"Passwort: {WORD}",
    f"密码: {WORD}",
    f"sessionid={WORD}",
    f"https://{LONG}@example.com/shop.git",
    f"docker login -u ada -p {WORD}",
    f"redis-cli -h db -a {WORD}",
    f"aws configure set aws_secret_access_key {LONG}",
    f"Log in with password {WORD}7 please",
    f"jdbc:oracle:thin:ada/{WORD}@db:1521",
    f"ada:{WORD}@tcp(db:3306)/shop",
    f"<password><![CDATA[{WORD}]]></password>",
    f"get(url, auth=('ada', '{WORD}'))",
    f"define('DB_PASSWORD', '{WORD}');",
    f"next=%2F%3Fpassword%3D{WORD}",
    *(prefix + LONG for prefix in PREFIXES),
]
VALUES = [
    {"secrets": [WORD]},
    {"auth": ["ada", WORD]},
    {"credentials": {"login": "ada", "pin": WORD}},
    {"cookies": {"sid": WORD}},
    {"Authorization": [WORD]},
    {"env": [{"name": "API_TOKEN", "value": WORD}]},
    {"Tags": [{"Key": "password", "Value": WORD}]},
    {"Ocp-Apim-Subscription-Key": WORD},
    {"password": {"type": "string", "default": WORD}},
    {"columns": ["name", "password"], "rows": [["ada", WORD]]},
    {"dbPass": WORD},
    {"password_confirmation": WORD},
    {"SecretString": WORD},
    {"recovery_codes": [WORD]},
    {"command": ["deploy", "--password", WORD]},
    {"selector": "#password", "text": WORD},
    {"kind": "Secret", "data": {"db": WORD}},
    [["X-Api-Key", WORD]],
]


@pytest.mark.parametrize("text", TEXTS)
def test_a_credential_in_text_is_masked_alone_and_inside_json(text):
    assert WORD not in mask(text, None)
    assert WORD not in json.loads(mask(json.dumps({"log": [text]}), None))["log"][0]


@pytest.mark.parametrize("value", VALUES, ids=str)
def test_a_credential_in_a_structure_is_masked(value):
    masked = json.loads(mask(json.dumps(value), None))
    assert type(masked) is type(value)
    assert WORD not in str(masked)


@pytest.mark.parametrize(
    "text",
    [
        "The password is incorrect. Your token is about to expire.",
        "To change your password: open the settings.",
        "GET /orders?page_token=abc123&sort_key=date with max_tokens=50",
        "password:\n  type: string",
        "The password requirements changed. Clone ssh://git@example.com/shop.",
        '{"boardingPass":"B12","sessionId":"s-1","command":["ls","--page-token","a1"]}',
        "Bring your key, your password\nand a pen, please.",
        "id,page_token,total_tokens\n1,abc,9",
        "PRIMARY_KEY=id, bypass=1, author: Ada",
        '{"properties":{"password":{"type":"string","description":"Of the account"}}}',
        '{"required":["password","username"],"key":"colour","value":"red","total_tokens":9}',
    ],
)
def test_what_only_resembles_a_credential_stays(text):
    assert mask(text, None) == text


def test_only_the_credential_goes():
    assert mask("Uid=sa;Pwd=x1;Port=1", None) == "Uid=sa;Pwd=[masked];Port=1"
    assert mask("token:\n  a\n  b\nport: 1", None) == "token:\n  [masked]\nport: 1"
    assert mask("token: a b\nport: 1", None) == "token: [masked]\nport: 1"
    table = "| id | token |\n|--|--|\n| 1 | a |\n| 2 | |\n\nb | c"
    assert mask(table, None) == table.replace(" a ", " [masked] ")
