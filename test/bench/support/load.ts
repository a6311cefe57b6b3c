import { once } from 'node:events';
import { connect } from 'node:net';

const CONNECTIONS = 64;

/** Sends prepared requests in turn on kept connections, each as soon as the last is answered. Returns how many were. */
export async function saturate(port: number, requests: readonly Buffer[], seconds: number): Promise<number> {
  const deadline = performance.now() + seconds * 1000;
  let sent = 0;
  async function keepBusy(): Promise<void> {
    const socket = connect({ host: '127.0.0.1', port, noDelay: true });
    const sendNext = (): unknown =>
      performance.now() < deadline ? socket.write(requests[sent++ % requests.length] ?? '') : socket.destroy();
    // An answer is small enough to arrive in one piece.
    socket.on('data', (answer) => {
      if (answer.includes('HTTP/1.1 200')) sendNext();
      else socket.destroy(new Error(`a request was refused: ${answer}`));
    });
    sendNext();
    await once(socket, 'close');
  }
  await Promise.all(Array.from({ length: CONNECTIONS }, keepBusy));
  return sent;
}
