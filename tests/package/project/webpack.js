// Builds with webpack's defaults, and prints its errors and warnings. The size of wasm files is not held against it.
import webpack from 'webpack';

webpack({ mode: 'production', entry: './src/main.js' }, (error, stats) => {
  if (error) throw error;
  const { errors, warnings } = stats.toJson('errors-warnings');
  for (const { message } of [...errors, ...warnings]) {
    if (!/^(asset size limit|webpack performance)/.test(message)) console.log(message);
  }
});
