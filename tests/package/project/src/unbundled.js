// The entry for a page with no bundler. Its query may name the package's address, and a model to load.
import { report, train } from './program.js';

const query = new URLSearchParams(location.search);
const loading = import(query.get('package') ?? '/node_modules/convlet/dist/index.js');
report(loading.then((convlet) => (query.has('model') ? convlet.load(query.get('model')) : train(convlet))));
