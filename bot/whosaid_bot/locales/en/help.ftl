not-set-up-admin = I am not learning from any channel here yet. Choose some with `/whosaid-admin setup`.
not-set-up-member = I am not learning from any channel here yet. Ask an admin to run `/whosaid-admin setup`.
command-help = What you can do with whosaid, what it stores, and how to opt out
help-about = I learn how members write in the channels that admins chose.
help-member-title = For everyone
help-guess = `/whosaid`: who would write this? Give a sentence or a message link, or nothing to enter several messages.
help-game = `/whosaid-game`: guess who wrote a real message, against the bot. `rounds` plays a match, and `leaderboard` shows the scores.
help-profile = `/whosaid-me profile`: the words and habits that give you away.
help-stats = `/whosaid-stats`: how much I have learned, and how often I am right.
help-spam-check = `/spamcheck`: does this look like spam?
help-moderator-title = For moderators
help-moderator =
    React with { $spam } to teach me that a post is spam, or { $ham } that it is not. Take the reaction off to undo it.
    Spam and raids arrive in the alert channel, one alert for each incident. Its buttons delete all its posts, time its accounts out, show you the text, or mark a false alarm.
    `/whosaid-mod block`, `/whosaid-mod allow`, `/whosaid-mod links`: blocked and allowed sites and invites.
    `/whosaid-mod incidents`, `/whosaid-mod history`: who did what, when and why.
    `/whosaid-mod labels`: review what I was taught.
    `/whosaid-mod scan`: look for spam in a channel's recent messages.
help-admin-title = For admins
help-admin =
    `/whosaid-admin setup`: set the whole server up in one panel.
    `/whosaid-admin status`: each channel's state, and what to do next.
    `/whosaid-admin channel`: change one channel or category, or its language.
    `/whosaid-admin backfill`: learn earlier messages.
    `/whosaid-admin settings`: show or change every setting.
    `/whosaid-admin reset`: erase everything that was learned.
help-stored-title = What is stored
help-stored = In the channels that I learn from: the full text of your messages, encrypted, with word counts. Deleting a message erases it here too.
help-retention = This server keeps messages for { settings-days }.
help-no-retention = This server sets no time limit on messages.
help-choice-title = How to opt out
help-opt-out = Press “{ button-leave-out }” or use `/whosaid-me optout`. I erase what I learned from you, and no longer learn from you or name you as an author. `/whosaid-me optin` brings you back.
help-join-first = Here I learn only from members who join, with “{ button-join }” or `/whosaid-me optin`. “{ button-leave-out }” or `/whosaid-me optout` erases what I learned from you, at any time.
help-imitate = `/whosaid-imitate`: the others write a line in your voice, and I judge who comes closest.
help-menus = Right-click or hold a message, then **Apps**: { $menus }
help-about-guess = I guess who would write a text. A guess is often wrong, and is no proof of who wrote anything.
help-about-moderation = I watch for spam, raids and stolen accounts.
help-admin-labels = `/whosaid-admin labels`: review, remove and export spam labels.
help-stored-game = Your game scores are kept as well.
help-stored-moderation = Spam checks apply to everyone. A post that raises an alert or that a moderator labels is kept, a picture only as a hash. Flagged spam stays even after it is deleted. Alerts and actions are recorded for 90 days, without text.
help-export = `/whosaid-me export` gives you all that is held about you.
