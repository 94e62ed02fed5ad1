reason-similar-image = 스팸으로 표시된 이미지와 매우 비슷해요
reason-image-text = 이미지 속 글이 사기 문구와 비슷해요
