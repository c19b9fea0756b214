// The values of FORM: how a convolution's groups fall on texels. They match ConvForm in lower_windows.cpp.

#define BLOCKS 0
#define DEPTHWISE 1
#define SCATTERED 2
#define SLIDING 3
