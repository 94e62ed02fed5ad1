menu-report = Report to moderators
button-clean-up = Clean up
button-time-out = Time out
button-ban = Ban
button-show = Show
button-undo = Undo
button-block-site = Block site
button-release = Release
button-release-all = Release all
button-confirm-spam = Confirm spam
button-request-review = Ask for a review
permission-manage-threads = Manage Threads
message-link-refused = I can't follow that link. It must lead to a message on this server that both you and I can read. You can paste the text instead.

label-noted-spam = { $moderator } labelled { $link } as spam.
label-noted-ham = { $moderator } labelled { $link } as not spam.
label-undone = { $moderator } undid this label.
label-noted-alert = Its alert: { $link }

alert-title = Possible spam
alert-title-raid = Possible raid
alert-title-surge = Many different suspect posts by newcomers
alert-title-reported = Reported by a member
alert-title-cleaned = Cleaned up
alert-title-dismissed = False alarm
alert-counts = Posts: **{ $posts }** · Accounts: **{ $accounts }** · Channels: **{ $channels }**
alert-regulars = { $count ->
    [one] This is a regular. The account may have been stolen.
   *[other] These are regulars. Their accounts may have been stolen.
}
alert-reports = Reports from members: { $count }
alert-reporters = Reported by { $members }
alert-auto-deleted = Deleted automatically: { $count }
alert-standing = Still up: { $count }
alert-standing-example = One that is still up: { $link }
alert-comment = It quotes, forwards or warns of something. Its author may only be asking or warning.
alert-erased = This alert's details have expired or been erased.
alert-resumed = More has been posted since the Clean up: { $link }
alert-webhook = A webhook or bot posted this. If it was compromised, remove it under Server Settings → Integrations.
alert-hidden = Details from channels that not everyone here can read are left out. Show gives you what you can read.
alert-pictures = 🖼️ Images: { $count }. Show displays them while the post is up.
alert-files = 📎 Files or stickers: { $count }
alert-and-more = { $shown } and { $count } more
alert-why = Why
alert-accounts = Accounts
alert-echoing = Regulars who may only have repeated it
alert-channels = Channels
alert-failures = What failed
alert-actions = What was done
alert-not-deleted = Posts that I could not delete: { $count }. { $cause }
alert-title-flagged = Flagged by a moderator
alert-title-auto-deleted = Possible spam, deleted automatically
alert-number = Incident #{ $number }
alert-auto-timed-out = Timed out automatically: { $count }
alert-timeout-end = Timed out until { $time }. Release ends it sooner.
alert-not-timed-out = An automatic time-out failed. { $cause }
alert-review = A member asks for a review of an automatic deletion: { $link }
alert-disputed = A member reported a post that was marked not spam: { $link }
    If it is spam after all, react to the post with the spam emoji. That reopens the alert.
alert-images-of = Images in { $link }
alert-images-gone = I can't show the images: the post is gone or Discord did not serve them, and I keep no copy.

cause-spam = Suspicious text or link
reason-filter = The spam filter calls the text spam
cause-picture = Suspicious image
cause-crowd = Several newcomers posted the same thing
cause-spread = One account posted the same thing in several channels
cause-repeat = One account posted the same thing again and again
cause-flood = One account flooded a channel
cause-mentions = A mass mention
cause-report = A member reported it
cause-first-post = The first post of this member
cause-flag = A moderator flagged it
cause-honeypot = Posted in the honeypot channel
cause-speed = Posted in several channels faster than a person can
cause-thread-name = It is a thread's name

action-clean-up = { $count ->
    [0] { $moderator } confirmed it as spam.
   *[other] { $moderator } cleaned up. Posts deleted: { $count }.
}
action-label = { $moderator } marked it spam.
action-time-out = { $moderator } timed out accounts for 24 hours: { $count }.
action-ban = { $moderator } banned accounts: { $count }.
action-not-spam = { $moderator } marked it not spam.
action-lift = { $moderator } lifted time-outs: { $count }.
action-with-failures = { $action } Failed: { $count }.
action-by-unnamed = A moderator
action-lift-ban = { $moderator } lifted bans: { $count }.
action-review = 🙋 **The author asks for a review.**
action-dispute = ⚠️ A member reported it after that.

clean-up-done = Posts deleted: { $count }.
clean-up-arrived-since = Posted in the meantime: { $count }. Press Clean up again, or Time out to stop them.
clean-up-confirmed = Confirmed as spam. No post was left to delete.
time-out-done = Accounts timed out for 24 hours: { $count }.
ban-question = Accounts to ban: **{ $count }**. Ban them? This also cleans up the posts. Release undoes the ban.
ban-caution-regulars = ⚠️ This includes regulars, whose accounts may have been stolen.
ban-caution-reported = ⚠️ This rests only on members' reports.
ban-caution-surge = ⚠️ These accounts posted different things, and the alert shows only some. Not all may be raiders.
ban-working = Banning…
ban-done = Accounts banned: { $count }.
not-spam-done = Marked not spam, and closed as a false alarm.
timeouts-lifted = Time-outs lifted: { $count }.
bans-lifted = Bans lifted: { $count }.
release-done = The filter is unchanged, so the same spam is still caught.
release-question = This incident has timed out or banned **{ $count }** accounts. Which should I release?
release-placeholder = Accounts to release
release-nothing = No time-out or ban from this incident is left for you to lift.
not-spam-bans-stay = The bans stay. Press Release to lift them.
not-spam-not-restored = Deleted posts can't be restored. Their authors may post them again.

skipped-exempt = Left alone, as a moderator or an exempt role: { $count }. If the account was stolen, remove its roles first.
skipped-echo = Left alone, as regulars who may only have repeated it: { $count }. If an account was stolen, handle it by hand.
skipped-not-your-channel = Left alone, since you can't see where they posted: { $count }
skipped-outranks-you = Left alone, since their highest role is not below yours: { $count }
skipped-outranks-me = Left alone, since their highest role is not below mine: { $count }. Move my role up.
skipped-left = No longer in the server: { $count }
skipped-unknown = Some posts have no account that I know of: a bot's, or a deleted one by a member who opted out.
skipped-already = Already timed out or banned: { $count }
skipped-changed = Left alone, since someone else has changed it: { $count }
skipped-cannot-delete = Left, since you don't have Manage Messages where they are: { $count }
skipped-cannot-rename = Left, since renaming a thread needs Manage Threads: { $count }
skipped-cannot-lift = Left, since you don't have Timeout Members: { $count }
skipped-cannot-unban = Left, since you don't have Ban Members: { $count }
failed = Failed: { $count }. { $cause }
failure-permission = I am missing a permission: { $permission }.
failure-two-factor = This server requires 2FA for moderation, and the bot's owner has not switched it on.
failure-refused = Discord refused.
failure-unavailable = Discord had an error or did not answer.
failure-rate-limit = The limit on automatic actions was reached. The buttons still work.
failure-outranks-me = The account's highest role is not below mine. Move my role up.
permission-ban-members = Ban Members

alert-cannot-delete = Clean up needs Manage Messages where the posts are.
alert-cannot-time-out = This needs the Timeout Members permission.
alert-cannot-ban = This needs the Ban Members permission.
alert-cannot-read = I can't show that here. You must be able to read its channel, and an age-restricted or spoiler channel's posts are shown only in such a channel.
alert-was-dismissed = A moderator has marked this not spam, so I did nothing.
alert-expired = This alert has expired.
audit-automatic = automatic action against spam
audit-pressed = spam alert handled by { $name }

report-thanks = Thank you. Your report is with the moderators, who can see that it was yours. Its author is not told.
report-no-alert-channel = This server has no alert channel, so I can't pass reports on. Please tell a moderator directly.
report-not-a-post = That is a notice, not someone's post, so it can't be reported.
report-too-many = The moderators have many reports waiting, so this one was not sent. If it is urgent, tell one of them directly.

week-totals = Past 7 days: incidents { $incidents }, posts removed { $removed }, false alarms { $false }.
week-failed-actions = Time-outs and bans that failed: { $count }.
week-unsent = Alerts waiting to be sent: { $count }.
fault-alert-channel-gone = ⚠️ The alert channel is gone. Set another `alert_channel` in `/whosaid-admin settings`.
fault-alert-channel = ⚠️ I can't post in the alert channel { $channel }. There I am missing: { $permissions }.
fault-alert-role-gone = ⚠️ The alert role is gone, so nobody is pinged.
fault-alert-role = ⚠️ I can't ping { $role }. Make it mentionable, or allow me to mention all roles in the alert channel.

evidence-confirmed = **Confirmed:** { $reason }
evidence-strong = **Strong sign:** { $reason }
evidence-suspicious = **Suspicious:** { $reason }

deletion-notice = { $member }, I removed a message of yours that looked like spam, and told the moderators. If you didn't send it, change your Discord password now. If I was wrong, ask for a review.
deletion-notice-timeout = -# If you are timed out, the button works once that ends. Moderators can end it sooner.
review-requested = The moderators have your request for a review.
review-not-yours = Only the member whose message was removed can ask for a review.
review-expired = I no longer have a record of this. Please ask a moderator directly.
review-dismissed = A moderator has already found that it was not spam. Sorry! You can post it again.

history-actor-automatic = Automatic
history-member-unnamed = an unrecorded account
history-action-alert = Alert about { $member }
history-action-delete = { $actor }: deleted posts by { $member }: { $amount }
history-action-time-out = { $actor }: timed out { $member } for { $amount } min
history-action-ban = { $actor }: banned { $member }
history-action-lift-timeout = { $actor }: lifted the time-out of { $member }
history-action-lift-ban = { $actor }: lifted the ban of { $member }
history-action-label-spam = { $actor }: labelled a post by { $member } as spam
history-action-label-ham = { $actor }: labelled a post by { $member } as not spam
history-action-remove-label = { $actor }: removed a label from a post by { $member }
history-action-request-review = { $member } asked for a review
history-action-block-link = { $actor }: blocked a link
history-action-allow-link = { $actor }: allowed a link
history-action-remove-link = { $actor }: removed a link from the lists
