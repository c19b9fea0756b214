// The entry for Node.
import * as convlet from 'convlet';
import { train } from './program.js';

console.log(JSON.stringify(await train(convlet)));
