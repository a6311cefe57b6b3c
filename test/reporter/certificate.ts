import type { Namespace } from '../lab/index.ts';

export const CERTIFICATE_FILE = '/run/certificate.pem';

/** A server's key, and a certificate that is its own authority. */
export async function selfSigned(machine: Namespace, name: string): Promise<{ key: string; cert: string }> {
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=DNS:${name}`;
  const key = await machine.sh(`openssl ${request} -keyout - -out ${CERTIFICATE_FILE}`);
  return { key, cert: await machine.read(CERTIFICATE_FILE) };
}
