reason-honeypot = 허니팟 채널에 글을 올림
reason-speed = 사람이 할 수 없는 속도로 여러 채널에 글을 올림
reason-spread = 한 계정이 여러 채널에 같은 내용을 올림
reason-repeat = 한 계정이 같은 내용을 반복해서 올림
reason-crowd = 여러 신규 멤버가 같은 내용을 올림
reason-flood = 한 계정이 채널을 도배함
reason-mentions = 대량 멘션
reason-incident-copy = 같은 사건에 포함된 다른 글과 같은 내용
