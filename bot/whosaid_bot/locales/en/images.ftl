reason-similar-image = An image resembles one flagged as spam
reason-image-text = The text in an image reads like a scam
