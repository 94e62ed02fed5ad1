reason-honeypot = おとりチャンネルへの投稿
reason-speed = 人の手では不可能な速さで複数のチャンネルに投稿
reason-spread = 1 つのアカウントが複数のチャンネルに同じ内容を投稿
reason-repeat = 1 つのアカウントが同じ内容を繰り返し投稿
reason-crowd = 複数の新規メンバーが同じ内容を投稿
reason-flood = 1 つのアカウントが短時間に大量に連投
reason-mentions = 大量のメンション
reason-incident-copy = 同じ件に含まれる別の投稿と同じ内容
