not-set-up-admin = 이 서버에서는 아직 학습하는 채널이 없어요. `/whosaid-admin setup`으로 채널을 골라 주세요.
not-set-up-member = 이 서버에서는 아직 학습하는 채널이 없어요. 관리자에게 `/whosaid-admin setup` 실행을 부탁해 주세요.
command-help = whosaid 사용법, 저장하는 내용, 학습에서 빠지는 방법
help-about = 관리자가 고른 채널에서 멤버들의 말투를 배워요.
help-member-title = 누구나 쓸 수 있어요
help-guess = `/whosaid`: 이 글은 누가 썼을까요? 문장이나 메시지 링크를 넣으세요. 비워 두면 여러 메시지를 입력할 수 있어요.
help-game = `/whosaid-game`: 실제 메시지의 작성자를 맞히며 봇과 겨뤄요. `rounds`는 여러 판 대결, `leaderboard`는 순위표예요.
help-profile = `/whosaid-me profile`: 나다운 단어와 버릇.
help-stats = `/whosaid-stats`: 학습량과 정답률.
help-spam-check = `/spamcheck`: 스팸 같은지 검사.
help-moderator-title = 운영진용
help-moderator =
    스팸에는 { $spam }, 스팸이 아닌 글에는 { $ham } 반응을 달면 학습해요. 반응을 떼면 취소돼요.
    스팸과 도배는 사건마다 알림 하나로 알림 채널에 와요. 버튼으로 한꺼번에 삭제, 타임아웃, 내용 확인, 오탐 정정을 할 수 있어요.
    `/whosaid-mod block`, `/whosaid-mod allow`, `/whosaid-mod links`: 사이트와 초대 링크의 차단과 허용.
    `/whosaid-mod incidents`, `/whosaid-mod history`: 누가 언제 왜 조치했는지 기록.
    `/whosaid-mod labels`: 학습한 라벨 확인.
    `/whosaid-mod scan`: 채널의 최근 글에서 스팸 찾기.
help-admin-title = 관리자용
help-admin =
    `/whosaid-admin setup`: 패널 하나로 서버 전체를 설정.
    `/whosaid-admin status`: 각 채널의 상태와 다음에 할 일.
    `/whosaid-admin channel`: 채널이나 카테고리별 추가, 해제, 언어.
    `/whosaid-admin backfill`: 지난 기록 학습.
    `/whosaid-admin settings`: 모든 설정 보기와 변경.
    `/whosaid-admin reset`: 학습한 내용 모두 지우기.
help-stored-title = 저장하는 내용
help-stored = 학습 대상 채널에 쓴 메시지 전문과 단어 빈도를 암호화해 저장해요. 메시지를 삭제하면 여기서도 지워져요.
help-retention = 이 서버는 메시지를 { $days }일 동안 보관해요.
help-no-retention = 이 서버는 메시지 보관 기간에 제한이 없어요.
help-choice-title = 학습에서 빠지려면
help-opt-out = “{ button-leave-out }”를 누르거나 `/whosaid-me optout`을 쓰세요. 학습한 내용을 지우고, 앞으로 학습하지 않으며 글쓴이로 이름이 나오지도 않아요. `/whosaid-me optin`으로 다시 참여할 수 있어요.
help-join-first = 이 서버에서는 “{ button-join }”나 `/whosaid-me optin`으로 참여한 사람의 메시지만 학습해요. “{ button-leave-out }”나 `/whosaid-me optout`으로 언제든 학습한 내용을 지울 수 있어요.
help-imitate = `/whosaid-imitate`: 다른 멤버들이 내 말투를 따라 하고, 봇이 싱크로율을 심사해요.
help-menus = 메시지 우클릭(모바일은 길게 누르기) → **앱**: { $menus }
help-about-guess = 글쓴이를 추측해요. 추측은 자주 틀리며, 누가 썼는지에 대한 증거가 아니에요.
help-about-moderation = 스팸, 도배, 계정 도용을 감시해요.
help-admin-labels = `/whosaid-admin labels`: 스팸 라벨 확인, 삭제, 내보내기.
help-stored-game = 게임 점수도 저장해요.
help-stored-moderation = 스팸 검사는 모두에게 적용돼요. 알림이 발생하거나 라벨이 붙은 글은 저장해요 (사진은 해시값만). 스팸으로 표시된 글은 삭제한 뒤에도 남아요. 알림과 조치 기록은 본문 없이 90일간 남아요.
help-export = 내 데이터는 `/whosaid-me export`로 모두 받을 수 있어요.
