command-admin = 이 서버의 whosaid를 설정하고 관리합니다
command-channel = 봇이 읽는 채널
command-channel-add = 채널이나 카테고리에서 학습을 시작하고 안내문을 올립니다
command-channel-remove = 채널이나 카테고리의 학습을 중단하고 학습한 내용을 지웁니다
command-channel-list = 봇이 읽는 채널 목록을 보여 줍니다
command-channel-watch = 채널이나 카테고리의 스팸 감시 여부를 정합니다
option-channel-channel = 텍스트, 음성, 포럼 채널 또는 카테고리
option-channel-watched = 감시를 끄려면 False
option-channel-role = 카테고리에서 이 역할이 읽을 수 있는 비공개 채널도 포함합니다
command-settings = 설정을 보거나 바꿉니다
option-settings-language = 공개 답장, 안내문, 알림에 쓸 언어
option-settings-consent = 누구의 메시지를 학습할지
option-settings-retention-days = 이 일수가 지난 메시지를 지웁니다 (0은 무기한)
option-settings-alert-channel = 스팸 알림을 보낼 채널 (정하면 감시가 시작됩니다)
option-settings-auto-delete = 확실한 스팸을 자동으로 삭제합니다 (의심스러운 글은 알림만)
option-settings-spam-emoji = 스팸을 뜻하는 반응
option-settings-ham-emoji = 스팸 아님을 뜻하는 반응
option-settings-moderator-role = 메시지 관리 권한 없이도 라벨을 붙일 수 있는 역할
option-settings-exempt-role = 감시에서 제외할 역할 (다시 지정하면 해제)
option-settings-alert-role = 사건마다 한 번 멘션할 역할
option-settings-daily-quote-channel = 오늘의 문제를 하루에 한 번 올릴 채널
option-settings-clear = 해제할 설정
choice-language-ja = 日本語
choice-language-en = English
choice-language-ko = 한국어
choice-consent-opt-out = 거부한 사람을 뺀 모두
choice-consent-join-first = 참여한 사람만
choice-clear-alert-channel = 알림 채널
choice-clear-alert-role = 알림 역할
choice-clear-daily-quote-channel = 오늘의 문제 채널
choice-clear-moderator-role = 운영진 역할
choice-clear-exempt-roles = 제외 역할
command-status = 각 채널의 상태와 다음에 할 일을 보여 줍니다
command-reset = 이 서버에서 학습한 내용을 모두 지웁니다
channel-already-added = { $channel }에서는 이미 학습 중이에요.
channel-not-added = { $channel }에서는 학습하지 않고 있어요. `/whosaid-admin setup`이나 `/whosaid-admin channel add`로 시작할 수 있어요.
channels-and-more = { $channels } 외 { $more }개
channels-added = { $channels } 채널에 안내문을 올리고 학습을 시작했어요.
channels-history-hint = 지난 기록도 학습하면 오늘부터 쓸 만해져요. 먼저 멤버들이 안내문을 읽을 시간을 주세요.
channels-watched = 스팸 감시 대상에 넣었어요: { $channels }
channels-watched-later = `/whosaid-admin setup`에서 알림 채널을 정하면 감시가 시작돼요.
channels-unwatched = { $channels } 채널의 스팸은 감시하지 않아요.
channels-remove-question = { $channels } 채널의 학습을 중단하고, 그곳에서 학습한 메시지와 스팸 라벨을 지울까요? 되돌릴 수 없어요.
channels-removed = { $channels } 채널의 학습을 중단하고 학습한 내용을 지웠어요.
channels-left-out = 🔒 비공개라서 뺐어요: { $channels }. 넣으려면 채널을 직접 지정하거나, `role`에 멤버 역할 등을 지정해 주세요.
channels-bot-lacks = ⚠️ { $channels } 채널에서 봇의 권한이 부족해요: { $permissions }. 허용한 뒤 다시 시도해 주세요.
channels-bot-lacks-other = ⚠️ { $channels } 채널에서도 봇의 권한이 부족해요.
channels-not-yours = ⚠️ { $channels } 채널을 읽을 권한이 없어요. 읽을 수 있는 관리자에게 요청해 주세요.
channels-notice-failed = ⚠️ { $channels } 채널에는 안내문을 올리지 못해서 아무것도 시작하지 않았어요. 다시 시도해 주세요.
settings = **설정**
    언어: { $language }
    학습 대상: { $consent }
    보관 기간: { $retention }
    알림 채널: { $alert_channel }
    알림 역할: { $alert_role }
    자동 삭제: { $auto_delete }
    반응: { $spam_emoji } 스팸, { $ham_emoji } 스팸 아님
    운영진 역할: { $moderator_role }
    제외 역할: { $exempt_roles }
    오늘의 문제 채널: { $daily_quote_channel }
settings-unset = 없음
settings-on = 켜짐
settings-off = 꺼짐
settings-days = { $days }일
settings-bad-emoji = 이모지는 각각 하나씩, 서로 다르게 지정해 주세요.
settings-needs-alert-channel = 삭제된 내용을 운영진이 볼 수 있도록 `alert_channel`부터 정해 주세요.
settings-not-everyone = 모두가 가진 역할은 지정할 수 없어요. 다른 역할을 골라 주세요.
settings-too-many-roles = 제외 역할은 최대 { $most }개까지예요.
settings-retention-question = 메시지를 { $days }일 동안만 보관할까요? 더 오래된 메시지는 지금 지워지며 되돌릴 수 없어요.
settings-retention-done = 이제 메시지를 { $days }일 동안 보관해요.
settings-join-first-question = 참여한 사람의 메시지만 학습할까요? 그 밖의 메시지는 지금 지워지며 되돌릴 수 없어요.
settings-join-first-done = 이제 참여한 사람의 메시지만 학습해요.
reset-question = 이 서버에서 학습한 메시지, 스팸 라벨, 알림, 게임 점수를 모두 지울까요? 설정, 채널, 멤버의 제외 선택은 남아요. 되돌릴 수 없어요.
reset-done = 이 서버에서 학습한 내용을 모두 지웠어요.
status-no-channels = 학습 대상 채널이 없어요.
status-learning = 학습 중 ({ $messages }개)
status-watched = 스팸 감시 중
status-waiting = 알림 채널 설정 대기 중
status-backfilling = 지난 기록 읽는 중 ({ $read }개)
status-missing = ⚠️ 없는 권한: { $permissions }
status-labels = 스팸 필터: 작동 중. 흔한 사기는 처음부터 알고 있고, 스팸 { $spam }개와 스팸 아님 { $ham }개의 라벨을 학습했어요.
status-next = **다음에 할 일**
status-opted-in = 학습 대상
status-more-channels = …외 { $count }개. 모두 보려면 `/whosaid-admin channel list`.
status-unseen = 볼 권한이 없는 채널: { $count }개
next-backfill = 추측하려면 메시지가 더 필요해요. 아직이라면 `/whosaid-admin backfill`로 지난 기록을 학습하세요.
next-assign = 학습 대상 채널 밖의 가져온 메시지({ $messages }개)는 쓰이지 않아요. 그 채널을 추가하거나 `--channel`을 붙여 다시 가져오세요.
next-alert-channel = 스팸 알림을 받으려면 `/whosaid-admin setup`에서 알림 채널을 정하세요.
next-moderation-permissions = 알림의 “{ button-clean-up }”, “{ button-time-out }” 버튼을 쓰려면 봇에게 다음 권한을 주세요: { $permissions }.
next-setup = `/whosaid-admin setup`으로 학습할 채널을 고르세요.
category-empty = { $category }에는 볼 수 있는 텍스트, 음성, 포럼 채널이 없어요.
notice-not-renewed = ⚠️ { $channels } 채널에 새 안내문을 올리지 못했어요. 멤버들에게 직접 알려 주세요.
daily-quote-unwritable = ⚠️ 채널이 없거나 글을 올릴 수 없어 오늘의 문제가 멈췄어요. 필요한 권한: { $permissions }.
daily-quote-no-source = ⚠️ { $channel }의 모두가 읽을 수 있는 채널을 학습하기 전까지는 오늘의 문제를 올리지 않아요.
