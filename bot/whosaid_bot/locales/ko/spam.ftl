command-spamcheck = 메시지가 스팸 같은지 확인합니다
option-spamcheck-message = 텍스트, 또는 메시지 링크나 ID
menu-spam-check = 스팸 검사
check-spam = 스팸이에요
check-spam-detail = 사기나 무단 광고로 보여요. 링크를 열거나 작성자에게 연락하지 마세요.
check-ham = 스팸이 아니에요
check-ham-detail = 평범한 글로 보여요. 다만 링크가 안전하다는 뜻은 아니에요.
check-unsure = 잘 모르겠어요
check-unsure-detail = 어느 쪽인지 애매해요. 운영진이 { $spam_emoji } 또는 { $ham_emoji } 반응으로 정할 수 있어요.
check-empty = 판정할 내용이 없어요
check-empty-detail = 이 메시지에는 읽을 수 있는 글이 없어요.
check-reasons = 이유
check-expired = 검사한 지 오래되어 라벨을 붙일 수 없어요. 다시 검사해 주세요.
labelled-spam = 스팸으로 학습했어요.
labelled-ham = 스팸이 아닌 것으로 학습했어요.
labelled-flags-lifted = 스팸 라벨이 있었다면 뗐어요. 삭제됐거나 작성자가 제외를 선택해서 글은 저장하지 않아요.
reason-dated = { $reason } ({ $date })
reason-labelled = { $leaning ->
    [ham] 스팸이 아니라고 표시된 글과 일치해요
   *[spam] 스팸으로 표시된 글과 일치해요
}
reason-picture = { $leaning ->
    [ham] 스팸이 아니라고 표시된 이미지와 일치해요
   *[spam] 스팸으로 표시된 이미지와 일치해요
}
reason-flagged-link = { $text } 링크가 스팸으로 표시된 적이 있어요
reason-imitation = { $text } 사이트를 사칭하는 링크예요
reason-masked-link = 보이는 주소와 달리 { $text } 사이트로 연결돼요
reason-word = “{ $text }” 문구
reason-link = { $text } 링크
reason-invite = 다른 서버 초대 ({ $text })
reason-mention = 멤버 멘션
reason-everyone = 전체 멘션
reason-disguise = 위장한 글자
reason-learned = 이 서버에서 스팸으로 표시된 글과 비슷해요
reason-blocked-link = { $text } 링크는 이 서버의 차단 목록에 있어요
reason-suspicious-host = 사이트 이름({ $text })이 알려진 사기 사이트와 비슷해요
reason-unknown-site = { $text } 사이트는 모르는 곳이라 안전한지 알 수 없어요
reason-text-score = 문구가 스팸과 비슷해요
