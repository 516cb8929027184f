/** The type of a subject's alternative name, in RFC 5280, section 4.2.1.6. */
const [DNS_NAME, IP_ADDRESS] = [2, 7] as const;

/** As PEM text: a new key's own certificate for localhost and 127.0.0.1, and then the key. */
export async function selfSigned(): Promise<string> {
  // The library is slow to load, and only the service's first start needs it.
  const { generate } = await import('selfsigned');
  const altNames = [
    { type: DNS_NAME, value: 'localhost' },
    { type: IP_ADDRESS, ip: '127.0.0.1' },
  ];
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'requorum' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    // Neither age nor a wrong clock may keep the owner from a restore.
    notBeforeDate: new Date(0),
    notAfterDate: new Date('9999-12-31T23:59:59Z'),
    extensions: [{ name: 'subjectAltName', altNames }],
  });
  return `${cert.trim()}\n${key}`;
}
