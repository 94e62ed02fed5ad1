reason-similar-image = スパムとされた画像によく似ています
reason-image-text = 画像の中の文章が詐欺の文面に似ています
