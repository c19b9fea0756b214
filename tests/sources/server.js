// A loopback server whose answers a test can change.
import { createServer } from 'node:http';

/** `routes` maps a path to its body, or to a function of the response. Gives the origin and the requests so far. */
export async function serve(t, routes) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    const route = routes[request.url.split('?')[0]];
    if (typeof route === 'function') route(response);
    else if (route === undefined) response.writeHead(404).end();
    else response.end(route);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  t.after(() => server.close().closeAllConnections());
  return { origin: `http://127.0.0.1:${server.address().port}`, requests };
}
