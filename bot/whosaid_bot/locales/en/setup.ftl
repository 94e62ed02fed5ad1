command-setup = Set up the whole server in one private panel
button-apply = Apply
button-all-public = Pick all public channels
button-check-again = Check again
button-full-list = Full list
button-next-page = Next page
button-back = Back
setup-title =
    ## Set up whosaid
    Nothing changes until you press **Apply**.
setup-menu-learned = **Channels to learn**
setup-menu-watched = **Channels only to watch** for spam. Nobody's style is learned there.
setup-menu-alerts = **Alert channel**, where moderators hear of spam and raids.
setup-page = { $count } chosen · page { $page } of { $pages }. The last page has room for more.
setup-pick-channels = Pick channels or whole categories
setup-pick-alerts = Pick a channel for moderators
setup-pick-role = Include those that this role can read
setup-left-out =
    🔒 Private, so left out: { $channels }
    If your members read these through a role such as Member, pick that role. Or pick channels one by one above.
setup-language = Language of public posts: { $language }
setup-consent = Learn from: { $consent }
setup-history-no = History: don't read it now
setup-history-yes = History: learn it now, so that I am useful today
setup-expired = ⚠️ That panel had expired, so this one starts from the present settings.
setup-changed = ⚠️ Something changed on the server, so nothing was applied. Check the plan, then press Apply again.
setup-erase-question = **This erases data, and can't be undone. Go ahead?**
setup-applying = Applying…
setup-interrupted = ⚠️ The set-up stopped part of the way. Run `/whosaid-admin setup` again to see what is in place and finish it.
setup-done = **Set-up is done.**
setup-done-partly = **Set-up is done, except where marked ⚠️.**
setup-next = `/whosaid-help` explains the commands, and `/whosaid-admin status` shows how things stand.
plan-title = **What Apply will do**
plan-nothing = No changes so far.
plan-learn = Post a notice and start learning in { $channels }
plan-watch = Watch for spam in { $channels }, with a notice where there is none
plan-private = 🔒 Of those, private: { $channels }. Their words are shown only to people who can read them.
plan-unwatch = Stop watching { $channels }
plan-alerts = Alerts go to { $channel }
plan-alerts-off = Alerts, automatic deletion and timeouts: off
plan-new-notices = Post a new notice in each channel that is already learned
plan-history =
    { $count ->
        [one] Learn the history of one channel, up to { $most } messages
       *[other] Learn the history of { $count } channels, up to { $most } messages each
    }
plan-remove = 🗑️ Stop learning in { $channels }, and **erase** the messages and spam labels learned there
plan-erase-unjoined = 🗑️ **Erase** the messages of every member who has not joined
plan-skipped = **Skipped for now**
plan-bot-cannot-read = ⚠️ I can no longer read { $channels }. `/whosaid-admin status` names the permissions.
plan-unseen = Chosen channels that you can't see stay as they are ({ $count }).
plan-no-channels = No channel is chosen yet, so I read nothing.
plan-no-alerts = With no alert channel, nothing is watched for spam.
plan-not-watched = Learned, but switched off for watching: { $channels }
plan-alerts-public = ⚠️ Everyone can read { $channel }. Alerts name members, so a moderators' channel is better.
setup-use-guess = for guesses
setup-use-game = for games
setup-use-moderation = watched for spam too
setup-menu-protection =
    • **Alert only** tells moderators and changes nothing until they act.
    • **Protect** also deletes clear spam with its copies, and times out new or stolen accounts that post it for { settings-minutes }. Doubtful posts only ever alert.
setup-protection-alert = Spam: alert only
setup-protection-protect = Spam: protect (delete and time out)
setup-protection-custom = Spam: as set in /whosaid-admin settings
plan-protect-skipped = ⚠️ Protect stays off: it needs an alert channel, and { permission-manage-messages } and { permission-moderate-members } for my role.
plan-cannot-delete = ⚠️ I can't delete spam in { $channels } without { permission-manage-messages } there.
plan-categories = New channels are watched for spam, but not learned, in { $channels }
