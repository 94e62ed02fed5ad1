command-admin = このサーバーの whosaid を設定・管理します
command-channel = ボットが読むチャンネル
command-channel-add = チャンネルやカテゴリーで学習を始め、お知らせを投稿します
command-channel-remove = チャンネルやカテゴリーでの学習をやめ、学習内容を消去します
command-channel-list = ボットが読んでいるチャンネルの一覧
command-channel-watch = チャンネルやカテゴリーをスパム監視するかを選びます
option-channel-channel = テキスト・ボイス・フォーラムのチャンネル、またはカテゴリー
option-channel-watched = 監視をやめるときは False
option-channel-role = カテゴリー内の、このロールが読めるプライベートチャンネルも含めます
command-settings = 設定を表示・変更します
option-settings-language = 公開の返信・お知らせ・アラートの言語
option-settings-consent = 誰の発言を学習するか
option-settings-retention-days = この日数を過ぎた発言を消去します（0 で無期限）
option-settings-alert-channel = スパムアラートの送り先（設定すると監視が始まります）
option-settings-auto-delete = 明らかなスパムを自動で削除します（疑わしいだけならアラートのみ）
option-settings-spam-emoji = 「スパム」を表すリアクション
option-settings-ham-emoji = 「スパムではない」を表すリアクション
option-settings-moderator-role = 「メッセージの管理」権限がなくてもラベルを付けられるロール
option-settings-exempt-role = スパム監視をしないロール（もう一度指定すると解除）
option-settings-alert-role = アラート 1 件につき 1 回メンションするロール
option-settings-daily-quote-channel = 「今日の一問」を毎日投稿するチャンネル
option-settings-clear = 解除する設定
choice-language-ja = 日本語
choice-language-en = English
choice-language-ko = 한국어
choice-consent-opt-out = 全員（対象外を選んだ人を除く）
choice-consent-join-first = 参加した人だけ
choice-clear-alert-channel = アラートチャンネル
choice-clear-alert-role = アラートで呼ぶロール
choice-clear-daily-quote-channel = 「今日の一問」のチャンネル
choice-clear-moderator-role = モデレーターロール
choice-clear-exempt-roles = 監視しないロール
command-status = 各チャンネルの状態と、次にすることを表示します
command-reset = このサーバーで学習した内容をすべて消去します
channel-already-added = { $channel } ではすでに学習しています。
channel-not-added = { $channel } では学習していません。`/whosaid-admin setup` か `/whosaid-admin channel add` で始められます。
channels-and-more = { $channels } ほか { $more } チャンネル
channels-added = { $channels } にお知らせを投稿し、学習を始めました。
channels-history-hint = 過去ログも学習すると今日から使えます。先に、メンバーがお知らせを読む時間を取ってください。
channels-watched = スパム監視の対象にしました: { $channels }
channels-watched-later = `/whosaid-admin setup` でアラートチャンネルを選ぶと、監視が始まります。
channels-unwatched = { $channels } のスパムは監視しません。
channels-remove-question = { $channels } での学習をやめ、そこで学習した発言とスパムのラベルを消去しますか？元には戻せません。
channels-removed = { $channels } での学習をやめ、学習内容を消去しました。
channels-left-out = 🔒 プライベートのため含めていません: { $channels }。含めるには、チャンネルを直接指定するか、`role` にメンバー用などのロールを指定してください。
channels-bot-lacks = ⚠️ { $channels } でボットの権限が足りません: { $permissions }。許可してから、もう一度お試しください。
channels-bot-lacks-other = ⚠️ { $channels } でも、ボットの権限が足りません。
channels-not-yours = ⚠️ あなたは { $channels } を読めません。読める管理者に依頼してください。
channels-notice-failed = ⚠️ { $channels } にはお知らせを投稿できなかったため、学習も監視も始めていません。もう一度お試しください。
settings = **設定**
    言語: { $language }
    学習する相手: { $consent }
    保存期間: { $retention }
    アラートチャンネル: { $alert_channel }
    アラートで呼ぶロール: { $alert_role }
    自動削除: { $auto_delete }
    リアクション: { $spam_emoji } スパム、{ $ham_emoji } スパムではない
    モデレーターロール: { $moderator_role }
    監視しないロール: { $exempt_roles }
    「今日の一問」のチャンネル: { $daily_quote_channel }
settings-unset = 未設定
settings-on = オン
settings-off = オフ
settings-days = { $days } 日
settings-bad-emoji = 絵文字はそれぞれ 1 つずつ、別々のものを指定してください。
settings-needs-alert-channel = 削除した内容をモデレーターが確認できるよう、先に `alert_channel` を設定してください。
settings-not-everyone = 全員が持つロールは指定できません。別のロールを選んでください。
settings-too-many-roles = 監視しないロールは { $most } 個まで指定できます。
settings-retention-question = 発言の保存期間を { $days } 日にしますか？それより古い発言は今すぐ消去され、元には戻せません。
settings-retention-done = 発言の保存期間を { $days } 日にしました。
settings-join-first-question = 参加した人の発言だけを学習しますか？それ以外の人の発言は今すぐ消去され、元には戻せません。
settings-join-first-done = 今後は、参加した人の発言だけを学習します。
reset-question = このサーバーで学習した発言、スパムのラベル、アラート、ゲームの得点をすべて消去しますか？設定とチャンネル、各メンバーの参加・対象外の選択は残ります。元には戻せません。
reset-done = このサーバーで学習した内容をすべて消去しました。
status-no-channels = 学習対象のチャンネルはありません。
status-learning = 学習中（{ $messages } 件）
status-watched = スパム監視中
status-waiting = アラートチャンネルの設定待ち
status-backfilling = 過去ログを読み込み中（{ $read } 件）
status-missing = ⚠️ 足りない権限: { $permissions }
status-labels = スパムフィルター: 稼働中。よくある詐欺は最初から判定できます。これまでに「スパム」{ $spam } 件、「スパムではない」{ $ham } 件のラベルを学習しました。
status-next = **次にすること**
status-opted-in = 学習対象
status-more-channels = …ほか { $count } チャンネル。すべて見るには `/whosaid-admin channel list`。
status-unseen = あなたが見られないチャンネル: { $count }
next-backfill = 推測にはもっと発言が必要です。まだなら `/whosaid-admin backfill` で過去ログを学習しましょう。
next-assign = 学習対象のチャンネルにない取り込み済みの発言（{ $messages } 件）は使われません。そのチャンネルを追加するか、`--channel` を付けて取り込み直してください。
next-alert-channel = スパムアラートを使うなら、`/whosaid-admin setup` でアラートチャンネルを選んでください。
next-moderation-permissions = アラートの「{ button-clean-up }」「{ button-time-out }」ボタンには、ボットに次の権限が必要です: { $permissions }。
next-setup = `/whosaid-admin setup` で学習するチャンネルを選んでください。
category-empty = { $category } には、あなたが見られるテキスト・ボイス・フォーラムのチャンネルがありません。
notice-not-renewed = ⚠️ { $channels } に新しいお知らせを投稿できませんでした。メンバーに直接お伝えください。
daily-quote-unwritable = ⚠️ チャンネルがないか投稿できないため、「今日の一問」が止まっています。必要な権限: { $permissions }。
daily-quote-no-source = ⚠️ { $channel } の全員が読めるチャンネルを学習するまで、「今日の一問」は投稿されません。
