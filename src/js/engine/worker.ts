// The worker in which the engine runs in a browser.
import { Host } from '../host/host.js';
import { expose } from './wire.js';

expose(new Host());
