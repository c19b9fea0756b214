// The entry of the worker that hashes and encodes images.
import { expose } from 'comlink';
import { encode, identityOfFile } from './samples/encoding.js';

expose({ encode, identityOfFile });
