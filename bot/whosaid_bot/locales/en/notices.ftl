notice-title = About whosaid in this forum
notice-opt-out = **whosaid learns from this channel and its public threads.** Press “Leave me out” or use `/whosaid-me optout` at any time to erase what it learned from you and stay out.
notice-join-first = **In this channel and its public threads, whosaid learns only from members who join.** Press “Count me in” to join. “Leave me out” erases what it learned from you, at any time.
notice-stored = • It keeps the full text of your messages, encrypted, with word counts; earlier messages too if an admin adds the history. Deleting a message unlearns it.
notice-guess = • It guesses who wrote a text from its style. A guess could point at you even for words that you posted anonymously, here or elsewhere.
notice-game = • Its game and its daily quote may show your messages to people who can read this channel.
notice-moderation = • Spam checks apply to everyone, and to pictures, of which it keeps only a hash. A post that raises an alert is kept for 7 days, even if it is deleted. Text that moderators flag as spam is kept even after it is deleted or you opt out, then without your name. Alerts and actions are recorded for 90 days, without text.
notice-export = • `/whosaid-me export` shows all that is held about you.
notice-policy = Privacy policy and contact: { $url }
notice-watch = whosaid checks new posts and pictures here for spam, and does not learn anyone's style from them. A post is kept only if it raises an alert, is reported, or is labelled by a moderator, and a picture only as a hash.
honeypot-warning =
    ## ⚠️ Do not post here
    This channel is a trap for spam accounts. Any message here counts as spam: it may be deleted, along with its copies in other channels, and you may be timed out.
