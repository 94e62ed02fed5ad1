command-spamcheck = メッセージがスパムらしいか調べます
option-spamcheck-message = 文章、またはメッセージのリンクかID
menu-spam-check = スパム判定
check-spam = スパムです
check-spam-detail = 詐欺や迷惑な宣伝のようです。リンクを開いたり、投稿者に連絡したりしないでください。
check-ham = スパムではありません
check-ham-detail = 普通の投稿に見えます。ただし、リンクの安全を保証するものではありません。
check-unsure = 判断できません
check-unsure-detail = どちらとも言えません。モデレーターが { $spam_emoji } か { $ham_emoji } を付けると確定します。
check-empty = 判定できる文がありません
check-empty-detail = このメッセージには読み取れる文がありません。
check-reasons = 理由
check-expired = 判定から時間がたったため、ラベルを付けられません。もう一度判定してください。
labelled-spam = スパムとして学習しました。
labelled-ham = スパムではないと学習しました。
labelled-flags-lifted = スパムのラベルがあれば外しました。削除済みか投稿者が対象外のため、文は保存しません。
reason-dated = { $reason }（{ $date }）
reason-labelled = { $leaning ->
    [ham] スパムではないとされた投稿と一致します
   *[spam] スパムとされた投稿と一致します
}
reason-picture = { $leaning ->
    [ham] スパムではないとされた画像と一致します
   *[spam] スパムとされた画像と一致します
}
reason-flagged-link = { $text } へのリンクがスパムとされています
reason-imitation = リンクが { $text } を装っています
reason-masked-link = 表示と違うリンク先（{ $text }）に飛びます
reason-word = 「{ $text }」という言い回し
reason-link = { $text } へのリンク
reason-invite = 別のサーバーへの招待（{ $text }）
reason-mention = メンバーへのメンション
reason-everyone = 全員へのメンション
reason-disguise = 偽装された文字
reason-learned = このサーバーでスパムとされた投稿に似ています
reason-blocked-link = { $text } へのリンクはこのサーバーでブロックされています
reason-suspicious-host = サイト名（{ $text }）が既知の詐欺サイトに似ています
reason-unknown-site = { $text } は知らないサイトのため、安全かどうかわかりません
reason-text-score = 文面がスパムに似ています
