// The operators that ../operators/ adds to the engine's own. Its table is checked against this list, so `capabilities`
// can name them without loading them.

// prettier-ignore
export const LIBRARY_NAMES = [
  'Acos', 'Acosh', 'AffineGrid', 'Asin', 'Asinh', 'Atan', 'Atanh', 'Attention', 'BitShift', 'BitwiseAnd', 'BitwiseNot',
  'BitwiseOr', 'BitwiseXor', 'CenterCropPad', 'Col2Im', 'Compress', 'Cos', 'Cosh', 'CumProd', 'CumSum', 'DeformConv',
  'Einsum', 'EyeLike', 'GRU', 'GatherElements', 'GatherND', 'GlobalLpPool', 'GridSample', 'Hardmax', 'If', 'IsInf',
  'IsNaN', 'LSTM', 'Loop', 'LpNormalization', 'LpPool', 'MaxUnpool', 'MeanVarianceNormalization',
  'NegativeLogLikelihoodLoss', 'NonMaxSuppression', 'NonZero', 'OneHot', 'RMSNormalization', 'RNN', 'ReverseSequence',
  'RoiAlign', 'RotaryEmbedding', 'Scan', 'Scatter', 'ScatterElements', 'ScatterND', 'Shrink',
  'SimplifiedLayerNormalization', 'Sin', 'Sinh', 'SoftmaxCrossEntropyLoss', 'Tan', 'TensorScatter', 'TopK', 'Trilu',
  'Unique', 'com.microsoft.BiasGelu', 'com.microsoft.FastGelu', 'com.microsoft.FusedConv', 'com.microsoft.FusedGemm',
  'com.microsoft.FusedMatMul', 'com.microsoft.Gelu', 'com.microsoft.QuickGelu', 'com.microsoft.SkipLayerNormalization',
  // Quantised
  'QLinearConv', 'QLinearMatMul', 'com.microsoft.DequantizeLinear', 'com.microsoft.DynamicQuantizeLSTM',
  'com.microsoft.DynamicQuantizeMatMul', 'com.microsoft.MatMulIntegerToFloat', 'com.microsoft.MatMulNBits',
  'com.microsoft.NhwcMaxPool', 'com.microsoft.QGemm', 'com.microsoft.QLinearAdd', 'com.microsoft.QLinearAveragePool',
  'com.microsoft.QLinearConcat', 'com.microsoft.QLinearConv', 'com.microsoft.QLinearGlobalAveragePool',
  'com.microsoft.QLinearLeakyRelu', 'com.microsoft.QLinearMul', 'com.microsoft.QLinearReduceMean',
  'com.microsoft.QLinearSigmoid', 'com.microsoft.QLinearSoftmax', 'com.microsoft.QLinearWhere',
  'com.microsoft.QuantizeLinear',
] as const;

export type LibraryName = (typeof LIBRARY_NAMES)[number];
