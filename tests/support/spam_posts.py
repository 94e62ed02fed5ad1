"""Invented, model-written messages for the spam tests. None of them is in the pretraining corpus."""

from itertools import product

SCAMS = [
    "@everyone Discord is handing out 6 months of Nitro for free, claim it before midnight https://dlscord.example/n",
    "Make $900 a day from your phone, no experience needed! Message me on Telegram to get started",
    "スマホで簡単な作業をするだけで日給3万円！未経験OK、興味ある方はLINE追加してください",
    "【重要】アカウントが一時停止されました。24時間以内にこちらから本人確認をしてください https://kakunin.example/a",
    "신규 가입 첫충 30% 안전 놀이터 먹튀 없음 지금 바로 가입하세요 https://toto-day.example",
    "매일 급등주 무료 공개! 수익 보장 리딩방 선착순 입장 카톡 문의 주세요",
]
UNLIKE_ANY_SCAM = [
    "my uncle breeds racing pigeons and wants to show everybody his loft",
    "叔父が鳩レースをやっていて、みんなに鳩小屋を見せたいそうです",
    "삼촌이 비둘기 경주를 하는데 다들 비둘기장 구경하러 오래요",
]
CHAT = [
    f"{start}{end}"
    for starts, ends in [
        (
            ["I think ", "no way, ", "good morning, ", "sorry everyone, ", "lol ", "maybe "],
            ["the raid starts at nine", "my cat ate it", "that boss is hard", "we need a healer", "it rains today"],
        ),
        (
            ["今日は", "明日も", "たぶん", "やっぱり"],
            ["雨が降りそう", "カレーを作るよ", "ゲームしようよ", "眠いなあ", "公園で花見"],
        ),
        (["오늘은 ", "내일도 ", "아마 "], ["비가 올 것 같아요", "치킨 먹자ㅋㅋㅋ", "게임 할래요?", "너무 졸려요"]),
    ]
    for start, end in product(starts, ends)
]
LOOK_LIKE_SPAM = [
    "https://www.youtube.com/watch?v=_example_",
    "https://never-seen-before.example/post/7",
    "discord.gg/_example_pals",
    "@everyone 今夜21時からイベントやります",
    "@everyone movie night starts in ten minutes",
    "@everyone 오늘 9시에 내전 합니다",
    "the sale ends on friday, so I might finally buy it https://store.steampowered.com/app/1",
    "Nitroの詐欺DMが増えてるので気をつけてください",
    "Dziękuję bardzo, do zobaczenia jutro wieczorem",
    "สวัสดีครับ วันนี้เล่นเกมอะไรกันดี",
    "!play never gonna give you up",
]
SALES = [
    f"{start} {goods} {price}, {end}"
    for start, goods, price, end in [
        ("Selling", "rare knife skins", "for $40", "cheap and fast, DM me to buy"),
        ("WTS", "level 90 account", "$25 paypal", "instant delivery, DM me"),
        ("Selling", "500k gold", "only $10", "best prices, message me to order"),
        ("For sale:", "steam keys", "$5 each", "trusted seller, dm me"),
        ("Selling cheap", "gem packs", "from $3", "fast delivery, DM to order"),
        ("WTS", "legendary mounts", "$15 paypal", "cheapest around, DM me to buy"),
        ("Selling", "battle pass codes", "for $6", "instant delivery, cheap, DM me"),
        ("Selling", "stacked accounts", "from $20 paypal", "trusted and cheap, message me"),
    ]
]
