import { z } from 'zod';

const ONLY_REFERENCES = 'a secret is { env: NAME } or { file: PATH }, never inline';

// One message for every mistake, since even an unknown key may be the secret itself.
export const secretRef = z.union(
  [
    z.strictObject({ env: z.string().regex(/^[A-Za-z_]\w*$/, ONLY_REFERENCES) }, ONLY_REFERENCES),
    z.strictObject({ file: z.string().min(1) }, ONLY_REFERENCES),
  ],
  ONLY_REFERENCES,
);
export type SecretRef = z.infer<typeof secretRef>;

export const isSecretRef = (value: unknown): value is SecretRef => secretRef.safeParse(value).success;

export const describeSecret = (ref: SecretRef) => ('env' in ref ? `$${ref.env}` : ref.file);

export const withAbsoluteFile = (ref: SecretRef, resolve: (path: string) => string): SecretRef =>
  'file' in ref ? { file: resolve(ref.file) } : ref;

/** Every secret reference inside a value. */
export function secretRefsIn(value: unknown): SecretRef[] {
  if (isSecretRef(value)) return [value];
  return value && typeof value === 'object' ? Object.values(value).flatMap(secretRefsIn) : [];
}

const SECRET_SHAPES = [
  /K10[0-9a-f]{64}::[^\s"']+/g,
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(-----END [A-Z ]*PRIVATE KEY-----|$)/g,
  /(?<=:\/\/[^\s/:@]{1,100}:)[^\s/@]+(?=@)/g,
  // A datastore's password may have any character, unescaped too. MySQL's form is no URL.
  /(?<=\b(?:postgres|postgresql|mysql|nats):\/\/[^\s/:@]{0,100}:)\S{1,200}(?=@)/g,
  /(?<=\w:)(?!\/\/)\S{1,200}(?=@(?:tcp|unix)\()/g,
  /(?<=[?&](?:ssl)?password=)[^\s&"]+/gi,
  // Go quotes the first part of a password that has broken a URL.
  /(?<=@\S{0,300}: invalid port \\?":)[^\s"\\]+/g,
];

/** Remembers each secret that has been read, and removes it from any text that leaves the worker. */
export class Redactor {
  private readonly known = new Set<string>();

  remember<T extends string | undefined>(secret: T): T {
    // Replacing a very short value would garble unrelated text.
    const value = secret?.trim() ?? '';
    // Log lines escape the quotes and backslashes in their messages.
    if (value.length >= 4) this.known.add(value).add(JSON.stringify(value).slice(1, -1));
    return secret;
  }

  scrub(text: string): string {
    // All are found before any is replaced, or replacing one would hide the rest of another that overlaps it.
    const spans = SECRET_SHAPES.flatMap((shape) =>
      [...text.matchAll(shape)].map((match) => ({ start: match.index, end: match.index + match[0].length })),
    );
    for (const secret of this.known) {
      for (let start = text.indexOf(secret); start >= 0; start = text.indexOf(secret, start + 1))
        spans.push({ start, end: start + secret.length });
    }
    let [clean, from] = ['', 0];
    for (const { start, end } of spans.sort((a, b) => a.start - b.start)) {
      if (start >= from) clean += `${text.slice(from, start)}[secret]`;
      from = Math.max(from, end);
    }
    return clean + text.slice(from);
  }
}
