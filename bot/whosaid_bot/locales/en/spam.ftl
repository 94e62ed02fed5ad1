command-spamcheck = Check whether a message looks like spam
option-spamcheck-message = Text, or a message's link or ID
menu-spam-check = Spam check
check-spam = Spam
check-spam-detail = This looks like a scam or an unwanted advert. Don't open its links or contact its author.
check-ham = Not spam
check-ham-detail = This reads like an ordinary post. That does not mean a link in it is safe.
check-unsure = Unsure
check-unsure-detail = It could be either. A moderator can settle it with { $spam_emoji } or { $ham_emoji }.
check-empty = Nothing to judge
check-empty-detail = That message has no text that I can read.
check-reasons = Why
check-expired = That check is too old to label. Run it again.
labelled-spam = Learned as spam.
labelled-ham = Learned as not spam.
labelled-flags-lifted = Any spam labels on it are lifted. Its text is not kept, since it was deleted or its author opted out.
reason-dated = { $reason } on { $date }
reason-labelled = { $leaning ->
    [ham] Matches a post marked as not spam
   *[spam] Matches a post flagged as spam
}
reason-picture = { $leaning ->
    [ham] The picture matches one marked as not spam
   *[spam] The picture matches one flagged as spam
}
reason-flagged-link = A link to { $text } was flagged as spam
reason-imitation = The link imitates { $text }
reason-masked-link = A link shows one address but leads to { $text }
reason-word = The wording “{ $text }”
reason-link = A link to { $text }
reason-invite = An invite to another server ({ $text })
reason-mention = Mentions of members
reason-everyone = A mention of everyone
reason-disguise = Disguised letters
reason-learned = Resembles posts that moderators here have flagged
reason-blocked-link = A link to { $text } is on this server's block list
reason-suspicious-host = The site name { $text } resembles those of known scams
reason-unknown-site = { $text } is not a site that I know, so I can't tell whether it is safe
reason-text-score = The wording resembles spam
