command-setup = 패널 하나로 서버 전체를 설정합니다
button-apply = 적용하기
button-all-public = 공개 채널 모두 고르기
button-check-again = 다시 확인
button-full-list = 전체 목록
button-next-page = 다음 페이지
button-back = 뒤로
setup-title =
    ## whosaid 설정
    “적용하기”를 누르기 전에는 아무것도 바뀌지 않아요.
setup-menu-learned = **학습할 채널**
setup-menu-watched = **감시만 할 채널** (스팸은 검사하지만 문체는 학습하지 않아요)
setup-menu-alerts = **알림 채널** (스팸과 도배를 운영진에게 알려요)
setup-page = { $count }개 선택 · { $page }/{ $pages }쪽. 마지막 쪽에서 더 추가할 수 있어요.
setup-pick-channels = 채널이나 카테고리 고르기
setup-pick-alerts = 운영진용 채널 고르기
setup-pick-role = 이 역할이 읽을 수 있는 채널 넣기
setup-left-out =
    🔒 비공개라서 뺐어요: { $channels }
    멤버 역할로 읽게 해 둔 채널이라면 그 역할을 골라 주세요. 위에서 하나씩 고를 수도 있어요.
setup-language = 안내문 등의 언어: { $language }
setup-consent = 학습 대상: { $consent }
setup-history-no = 지난 기록: 지금은 읽지 않기
setup-history-yes = 지난 기록: 지금 학습하기 (오늘부터 쓸 수 있어요)
setup-expired = ⚠️ 패널이 만료되어 현재 설정에서 다시 시작해요.
setup-changed = ⚠️ 서버 상태가 바뀌어서 아직 적용하지 않았어요. 내용을 확인하고 다시 눌러 주세요.
setup-erase-question = **다음 데이터를 지워요. 되돌릴 수 없어요. 계속할까요?**
setup-applying = 적용하는 중…
setup-interrupted = ⚠️ 설정이 도중에 멈췄어요. `/whosaid-admin setup`을 다시 실행하면 어디까지 됐는지 확인하고 마칠 수 있어요.
setup-done = **설정을 마쳤어요.**
setup-done-partly = **⚠️ 표시한 곳만 빼고 설정을 마쳤어요.**
setup-next = 사용법은 `/whosaid-help`, 현재 상태는 `/whosaid-admin status`에서 볼 수 있어요.
plan-title = **적용할 내용**
plan-nothing = 아직 바꿀 내용이 없어요.
plan-learn = 안내문을 올리고 학습 시작: { $channels }
plan-watch = 스팸 감시 (안내문이 없으면 올려요): { $channels }
plan-private = 🔒 그중 비공개: { $channels } (메시지는 그 채널을 읽을 수 있는 사람에게만 보여요)
plan-unwatch = 감시 중단: { $channels }
plan-alerts = 알림을 보낼 채널: { $channel }
plan-alerts-off = 알림, 자동 삭제, 자동 타임아웃: 끔
plan-new-notices = 이미 학습 중인 채널마다 새 안내문 올리기
plan-history = 채널 { $count }개의 지난 기록 학습 (채널마다 최대 { $most }개)
plan-remove = 🗑️ 학습을 중단하고 학습한 메시지와 스팸 라벨 **삭제**: { $channels }
plan-erase-unjoined = 🗑️ 참여하지 않은 모든 멤버의 메시지 **삭제**
plan-skipped = **지금은 건너뛰는 것**
plan-bot-cannot-read = ⚠️ 봇이 { $channels } 채널을 읽지 못하고 있어요. 필요한 권한은 `/whosaid-admin status`에서 볼 수 있어요.
plan-unseen = 볼 권한이 없는 채널 { $count }개의 설정은 그대로 둬요.
plan-no-channels = 고른 채널이 없어서 봇은 아직 아무것도 읽지 않아요.
plan-no-alerts = 알림 채널을 고르기 전에는 스팸을 감시하지 않아요.
plan-not-watched = 학습은 하지만 감시는 꺼져 있어요: { $channels }
plan-alerts-public = ⚠️ { $channel } 채널은 누구나 읽을 수 있어요. 알림에는 멤버 이름이 나오니 운영진 전용 채널이 좋아요.
setup-use-guess = 추측에 사용
setup-use-game = 게임에 사용
setup-use-moderation = 스팸도 감시
setup-menu-protection =
    • **알림만**: 운영진에게 알리기만 하고 삭제 등은 하지 않아요.
    • **자동 보호**: 확실한 스팸을 사본까지 삭제하고, 그 글을 올린 새 계정이나 도용된 계정을 { settings-minutes } 동안 타임아웃해요. 의심스러운 글은 어느 쪽이든 알림만 보내요.
setup-protection-alert = 스팸 대응: 알림만
setup-protection-protect = 스팸 대응: 자동 보호 (삭제와 타임아웃)
setup-protection-custom = 스팸 대응: /whosaid-admin settings 설정대로
plan-protect-skipped = ⚠️ “자동 보호”는 꺼진 채로 둬요. 알림 채널과 봇 역할의 “{ permission-manage-messages }”, “{ permission-moderate-members }” 권한이 필요해요.
plan-cannot-delete = ⚠️ { $channels } 채널에서는 “{ permission-manage-messages }” 권한이 없어 스팸을 삭제할 수 없어요.
plan-categories = 새로 생기는 채널도 스팸을 감시할 카테고리 (학습은 하지 않아요): { $channels }
