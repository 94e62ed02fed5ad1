command-setup = サーバー全体をひとつのパネルで設定します
button-apply = 適用する
button-all-public = 公開チャンネルをすべて選ぶ
button-check-again = 再確認
button-full-list = すべて表示
button-next-page = 次のページ
button-back = 戻る
setup-title =
    ## whosaid のセットアップ
    「適用する」を押すまで、何も変わりません。
setup-menu-learned = **学習するチャンネル**
setup-menu-watched = **監視だけするチャンネル**（スパムは調べますが、文体は学習しません）
setup-menu-alerts = **アラートチャンネル**（スパムや荒らしをモデレーターに知らせます）
setup-page = { $count } チャンネルを選択中（{ $page }/{ $pages } ページ）。追加は最後のページでできます。
setup-pick-channels = チャンネルやカテゴリーを選ぶ
setup-pick-alerts = モデレーター用のチャンネルを選ぶ
setup-pick-role = このロールが読めるものを含める
setup-left-out =
    🔒 プライベートのため含めていません: { $channels }
    メンバー用のロールで読めるようにしている場合は、そのロールを選んでください。上で 1 つずつ選ぶこともできます。
setup-language = お知らせなどの言語: { $language }
setup-consent = 学習する相手: { $consent }
setup-history-no = 過去ログ: 今は読まない
setup-history-yes = 過去ログ: 今すぐ学習する（今日から使えます）
setup-expired = ⚠️ パネルの有効期限が切れたため、現在の設定から始め直します。
setup-changed = ⚠️ サーバーの状態が変わったため、まだ適用していません。内容を確かめて、もう一度押してください。
setup-erase-question = **次のデータを消去します。元には戻せません。続けますか？**
setup-applying = 適用しています…
setup-interrupted = ⚠️ セットアップが途中で止まりました。もう一度 `/whosaid-admin setup` を実行すると、済んだところを確認して続けられます。
setup-done = **セットアップが完了しました。**
setup-done-partly = **⚠️ の箇所を除いて、セットアップが完了しました。**
setup-next = 使い方は `/whosaid-help`、現在の状態は `/whosaid-admin status` で確認できます。
plan-title = **適用される内容**
plan-nothing = 変更はまだありません。
plan-learn = お知らせを投稿して学習を始める: { $channels }
plan-watch = スパムを監視する（お知らせがまだなら投稿）: { $channels }
plan-private = 🔒 そのうちプライベート: { $channels }（発言は、そこを読める人にしか見せません）
plan-unwatch = 監視をやめる: { $channels }
plan-alerts = アラートの送り先: { $channel }
plan-alerts-off = アラート、自動削除、自動タイムアウト: オフ
plan-new-notices = 学習中の各チャンネルに、新しいお知らせを投稿する
plan-history = { $count } チャンネルの過去ログを学習する（それぞれ最大 { $most } 件）
plan-remove = 🗑️ 学習をやめ、学習した発言とスパムのラベルを**消去**する: { $channels }
plan-erase-unjoined = 🗑️ 参加していないメンバー全員の発言を**消去**する
plan-skipped = **今のままでは適用されないもの**
plan-bot-cannot-read = ⚠️ ボットが { $channels } を読めなくなっています。必要な権限は `/whosaid-admin status` で確認できます。
plan-unseen = あなたが見られない { $count } チャンネルの設定は、そのまま残ります。
plan-no-channels = チャンネルが選ばれていないため、ボットはまだ何も読みません。
plan-no-alerts = アラートチャンネルを選ぶまで、スパムは監視されません。
plan-not-watched = 学習はしますが、監視はオフです: { $channels }
plan-alerts-public = ⚠️ { $channel } は誰でも読めます。アラートにはメンバーの名前が出るため、モデレーター専用のチャンネルをおすすめします。
setup-use-guess = 推測に使用
setup-use-game = ゲームに使用
setup-use-moderation = スパムも監視
setup-menu-protection =
    • **アラートのみ**: モデレーターに知らせるだけで、削除などはしません。
    • **自動で守る**: 明らかなスパムをコピーごと削除し、投稿した新規アカウントや乗っ取られたアカウントを { settings-minutes }タイムアウトします。疑わしいだけの投稿は、どちらでもアラートのみです。
setup-protection-alert = スパムへの対応: アラートのみ
setup-protection-protect = スパムへの対応: 自動で守る（削除とタイムアウト）
setup-protection-custom = スパムへの対応: /whosaid-admin settings の設定のまま
plan-protect-skipped = ⚠️ 「自動で守る」はオフのままです。アラートチャンネルと、ボットのロールの「{ permission-manage-messages }」「{ permission-moderate-members }」権限が必要です。
plan-cannot-delete = ⚠️ { $channels } では「{ permission-manage-messages }」権限がないため、スパムを削除できません。
plan-categories = 今後追加されるチャンネルもスパム監視するカテゴリー（学習はしません）: { $channels }
