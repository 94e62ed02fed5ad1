command-me = Your own data and choices
command-me-optout = Erase what was learned from you, and stop learning
command-me-optin = Let the bot learn from your messages
command-me-export = Get everything that is stored about you
button-join = Count me in
button-leave-out = Leave me out
optout-done = You are left out. What I learned from you on this server is erased, and I won't learn from you or name you. Spam checks still apply, and text that moderators flagged as spam stays without your name. `/whosaid-me optin` brings you back.
optin-done = You are in. I will learn from what you write in the opted-in channels. `/whosaid-me optout` erases it at any time.
export-part = What I hold about you on this server, file { $part }. Each line is one record; times are milliseconds since 1970.
export-nothing = I hold nothing about you on this server.
notice-title = About whosaid in this forum
notice-opt-out = **whosaid learns from this channel and its public threads.** Press “Leave me out” or use `/whosaid-me optout` at any time to erase what it learned from you and stay out.
notice-join-first = **In this channel and its public threads, whosaid learns only from members who join.** Press “Count me in” to join. “Leave me out” erases what it learned from you, at any time.
notice-details =
    • It keeps the full text of your messages, encrypted, with word counts; earlier messages too if an admin adds the history. Deleting a message unlearns it.
    • It guesses who wrote a text from its style. A guess could point at you even for words that you posted anonymously, here or elsewhere.
    • Its game and its daily quote may show your messages to people who can read this channel.
    • Spam checks apply to everyone, and to pictures, of which it keeps only a hash. A post that raises an alert is kept for 7 days, even if it is deleted. Text that moderators flag as spam is kept even after it is deleted or you opt out, then without your name.
    • `/whosaid-me export` shows all that is held about you.
notice-policy = Privacy policy and contact: { $url }
notice-watch = whosaid checks new posts and pictures here for spam, and does not learn anyone's style from them. A post is kept only if it raises an alert, is reported, or is labelled by a moderator, and a picture only as a hash.
