not-set-up-admin = このサーバーでは、まだどのチャンネルも学習していません。`/whosaid-admin setup` でチャンネルを選んでください。
not-set-up-member = このサーバーでは、まだどのチャンネルも学習していません。管理者に `/whosaid-admin setup` の実行を頼んでください。
command-help = whosaid の使い方、保存する内容、対象外にする方法
help-about = 管理者が選んだチャンネルで、メンバーの書き方を学びます。
help-member-title = 誰でも使える機能
help-guess = `/whosaid`: この文を書きそうなのは誰？ 文かメッセージリンクを入力します。空欄のまま送ると、複数の発言をまとめて入力できます。
help-game = `/whosaid-game`: 実際の発言を誰が書いたか当てて、ボットと勝負。`rounds` で問題数を指定、`leaderboard` でランキング。
help-profile = `/whosaid-me profile`: あなたらしい言葉や癖。
help-stats = `/whosaid-stats`: 学習量と正解率。
help-spam-check = `/spamcheck`: スパムらしいかを判定。
help-moderator-title = モデレーター向け
help-moderator =
    スパムには { $spam }、スパムではない投稿には { $ham } のリアクションを付けると学習します。外すと取り消せます。
    スパムや荒らしを見つけると、関連する投稿を 1 件にまとめてアラートチャンネルに知らせます。ボタンで一括削除、タイムアウト、本文の確認、誤検知の訂正ができます。
    `/whosaid-mod block`・`/whosaid-mod allow`・`/whosaid-mod links`: サイトや招待リンクのブロックと許可。
    `/whosaid-mod incidents`・`/whosaid-mod history`: 誰が、いつ、なぜ対応したかの履歴。
    `/whosaid-mod labels`: 学習したラベルの確認。
    `/whosaid-mod scan`: チャンネルの最近の投稿からスパムを探す。
help-admin-title = 管理者向け
help-admin =
    `/whosaid-admin setup`: サーバー全体をひとつのパネルで設定。
    `/whosaid-admin status`: 各チャンネルの状態と、次にすること。
    `/whosaid-admin channel`: チャンネルやカテゴリーごとの追加・解除・言語。
    `/whosaid-admin backfill`: 過去ログの学習。
    `/whosaid-admin settings`: すべての設定の表示と変更。
    `/whosaid-admin reset`: 学習した内容をすべて消去。
help-stored-title = 保存する内容
help-stored = 学習対象のチャンネルでの発言の全文と単語の出現回数を、暗号化して保存します。発言を削除すると、こちらからも消えます。
help-retention = このサーバーでは、発言を { $days } 日間保存します。
help-no-retention = このサーバーでは、発言の保存期間に上限はありません。
help-choice-title = 対象外にするには
help-opt-out = 「{ button-leave-out }」を押すか、`/whosaid-me optout` を使ってください。あなたから学習した内容を消去し、以後は学習せず、書き手として名前を出すこともありません。`/whosaid-me optin` で再開できます。
help-join-first = このサーバーでは、「{ button-join }」か `/whosaid-me optin` で参加した人の発言だけを学習します。「{ button-leave-out }」か `/whosaid-me optout` で、いつでも学習内容を消去できます。
help-imitate = `/whosaid-imitate`: みんながあなたの口調をものまねし、そっくり度をボットが判定。
help-menus = メッセージを右クリック（スマホでは長押し）→ **アプリ**: { $menus }
help-about-guess = 文の書き手を推測します。推測はよく外れ、誰が書いたかの証拠にはなりません。
help-about-moderation = スパム、荒らし、アカウントの乗っ取りを監視します。
help-admin-labels = `/whosaid-admin labels`: スパムのラベルの確認・削除・書き出し。
help-stored-game = ゲームの得点も保存します。
help-stored-moderation = スパム判定は全員が対象です。アラートになった投稿やラベルが付いた投稿は保存します（画像はハッシュ値のみ）。スパムとされた文は、削除後も残ります。アラートと対応の履歴は、本文なしで 90 日間残ります。
help-export = 自分のデータは `/whosaid-me export` ですべて受け取れます。
