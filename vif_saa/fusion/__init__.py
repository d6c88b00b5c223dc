"""RTV decomposition, convolutional sparse coding and the rules that choose between cameras."""
