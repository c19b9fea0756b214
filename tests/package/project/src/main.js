// The entry for Vite and webpack.
import { start } from './bundled.js';

start();
