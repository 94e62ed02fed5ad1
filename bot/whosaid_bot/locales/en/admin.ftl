command-admin = Set up and manage whosaid on this server
command-channel = The channels that the bot listens in
command-channel-add = Start learning in a channel or a category, and post a notice there
command-channel-remove = Stop learning in a channel or a category, and erase what was learned there
command-channel-list = List the channels that the bot listens in
command-channel-watch = Choose whether a channel or a category is watched for spam
option-channel-channel = A text, voice or forum channel, or a category
option-channel-watched = False to stop watching it
option-channel-role = With a category: also take its private channels that this role can read
command-settings = Show or change the settings
option-settings-language = The language of public replies, notices and alerts
option-settings-consent = Whose messages are learned
option-settings-retention-days = Erase messages older than this many days; 0 keeps them
option-settings-alert-channel = Where spam alerts go; setting it starts the watching
option-settings-auto-delete = Delete clear spam without asking; doubtful posts only raise an alert
option-settings-spam-emoji = The reaction that means spam
option-settings-ham-emoji = The reaction that means not spam
option-settings-moderator-role = A role that may label, besides Manage Messages
option-settings-exempt-role = A role that is never acted on; name it again to undo
option-settings-alert-role = A role that is pinged once for each incident
option-settings-daily-quote-channel = Post a quote to guess there once a day
option-settings-clear = A setting to clear
choice-language-ja = 日本語
choice-language-en = English
choice-language-ko = 한국어
choice-consent-opt-out = Everyone who has not opted out
choice-consent-join-first = Only members who join
choice-clear-alert-channel = Alert channel
choice-clear-alert-role = Alert role
choice-clear-daily-quote-channel = Daily quote channel
choice-clear-moderator-role = Moderator role
choice-clear-exempt-roles = Exempt roles
command-status = Each channel's state, and what to do next
command-reset = Erase everything that was learned on this server
channel-already-added = I am already learning in { $channel }.
channel-not-added = I am not learning in { $channel }. `/whosaid-admin setup` or `/whosaid-admin channel add` starts it.
channels-and-more = { $channels } and { $more } more
channels-added = I posted a notice and am now learning in { $channels }.
channels-history-hint = Learning the history makes guesses useful today. Give members a moment to read the notice first.
channels-watched = Watched for spam: { $channels }
channels-watched-later = The watching starts once you choose an alert channel in `/whosaid-admin setup`.
channels-unwatched = I am not watching { $channels } for spam.
channels-remove-question = Stop learning in { $channels }, and erase the messages and spam labels learned there? This can't be undone.
channels-removed = I have stopped learning in { $channels } and erased what I learned there.
channels-left-out = 🔒 Private, so left out: { $channels }. Name a channel by itself to include it, or give `role` for all that a role such as Member can read.
channels-bot-lacks = ⚠️ I am missing { $permissions } in { $channels }. Allow that for me there, then try again.
channels-bot-lacks-other = ⚠️ I am missing other permissions in { $channels }.
channels-not-yours = ⚠️ You can't read { $channels }, so ask an admin who can.
channels-notice-failed = ⚠️ Discord refused the notice in { $channels }, so nothing was started there. Please try again.
settings = **Settings**
    Language: { $language }
    Learns from: { $consent }
    Retention limit: { $retention }
    Alert channel: { $alert_channel }
    Alert role: { $alert_role }
    Automatic deletion: { $auto_delete }
    Reactions: { $spam_emoji } spam, { $ham_emoji } not spam
    Moderator role: { $moderator_role }
    Exempt roles: { $exempt_roles }
    Daily quote channel: { $daily_quote_channel }
settings-unset = not set
settings-on = on
settings-off = off
settings-days =
    { $days ->
        [one] one day
       *[other] { $days } days
    }
settings-bad-emoji = Give one emoji for each, and two different ones.
settings-needs-alert-channel = Set `alert_channel` first, so that moderators see what is deleted.
settings-not-everyone = That role is everyone's. Choose a narrower one.
settings-too-many-roles = At most { $most } roles can be exempt.
settings-retention-question = Keep messages for only { settings-days }? Older ones are erased now, and that can't be undone.
settings-retention-done = Messages are now kept for { settings-days }.
settings-join-first-question = Learn only from members who join? Everyone else's messages are erased now, and that can't be undone.
settings-join-first-done = I now learn only from members who join.
reset-question = Erase every learned message, spam label, alert and game score on this server? Settings, channels and members' opt-outs stay. This can't be undone.
reset-done = Everything that I learned on this server is erased.
status-no-channels = No channel is opted in.
status-learning = learning (messages: { $messages })
status-watched = watched for spam
status-waiting = waiting for an alert channel
status-backfilling = reading history ({ $read } so far)
status-missing = ⚠️ I am missing { $permissions }
status-labels = Spam filter: ready. It knows common scams, and has learned from { $spam } spam and { $ham } not-spam labels.
status-next = **Next**
status-opted-in = opted in
status-more-channels = …and { $count } more. `/whosaid-admin channel list` shows them all.
status-unseen = Channels that you can't see: { $count }
next-backfill = Guesses need more messages. If you have not yet, learn the history with `/whosaid-admin backfill`.
next-assign = Imported messages outside the opted-in channels are not used ({ $messages }). Opt their channel in, or import them again with `--channel`.
next-alert-channel = For spam alerts, choose an alert channel in `/whosaid-admin setup`.
next-moderation-permissions = For the alerts' “{ button-clean-up }” and “{ button-time-out }” buttons, give me { $permissions }.
next-setup = Choose channels to learn with `/whosaid-admin setup`.
category-empty = { $category } has no text, voice or forum channel that you can see.
notice-not-renewed = ⚠️ I could not post the new notice in { $channels }. Please tell the members there yourself.
daily-quote-unwritable = ⚠️ No daily quote is posted, since its channel is gone or I can't post there. I need { $permissions }.
daily-quote-no-source = ⚠️ No daily quote is posted until I learn from a channel that everyone in { $channel } can read.
