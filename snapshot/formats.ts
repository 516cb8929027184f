// What a file is, by its first bytes, since people rename snapshots.
/* eslint-disable no-control-regex */

export type Archive = 'zip' | 'gzip' | 'tar';

export function archiveOf(head: Buffer): Archive | undefined {
  // A tar begins with a file's name, which could pass for another format's mark.
  if (/^ustar[\0 ]$/.test(head.toString('latin1', 257, 263))) return 'tar';
  if (/^PK($|[\x03\x05\x07])/.test(head.toString('latin1', 0, 3))) return 'zip';
  return head[0] === 0x1f && head[1] === 0x8b ? 'gzip' : undefined;
}

/** Something other than a snapshot that people have in its place. */
export interface OtherFormat {
  cause: string;
  remedy: string;
  /** Whether a snapshot may be inside it. */
  isContainer: boolean;
}

const compressed = (name: string, command: string): OtherFormat => ({
  cause: `is compressed with ${name}, which requorum does not unpack`,
  remedy: `Unpack it with "${command}", and give the result.`,
  isContainer: true,
});
const encrypted = (name: string, command: string): OtherFormat => ({
  cause: `is encrypted with ${name}`,
  remedy: `Decrypt it with "${command}", and give the result.`,
  isContainer: true,
});
const mistaken = (cause: string, remedy: string): OtherFormat => ({ cause, remedy, isContainer: false });

const DOWNLOAD = 'Download it again, with a login or a link that is still valid. "curl -fL" saves no error page.';

/** The first that fits counts. `$1` in a cause is what the pattern captures; nothing else of a file is quoted. */
const OTHER_FORMATS: [RegExp, OtherFormat][] = [
  [/^\xfd7zXZ\0/, compressed('xz', 'xz -d')],
  [/^\x28\xb5\x2f\xfd|^[\x50-\x5f]\x2a\x4d\x18/, compressed('zstd', 'zstd -d')],
  [/^BZh[1-9]/, compressed('bzip2', 'bzip2 -d')],
  [/^\x04\x22\x4d\x18/, compressed('LZ4', 'lz4 -d')],
  [/^7z\xbc\xaf\x27\x1c/, compressed('7-Zip', '7z x')],
  [/^Rar!\x1a\x07/, compressed('RAR', 'unrar x')],
  // A message begins with a packet for its session key: https://www.rfc-editor.org/rfc/rfc9580#section-10.3
  [/^([\x8c\xc3].[\x04-\x06]|[\x84\x85\xc1]..?[\x03\x06]|-----BEGIN PGP MESSAGE)/s, encrypted('OpenPGP', 'gpg -d')],
  [/^(age-encryption\.org\/|-----BEGIN AGE ENCRYPTED FILE)/, encrypted('age', 'age -d')],
  [/^(Salted__|U2FsdGVkX1)/, encrypted('OpenSSL', 'openssl enc -d')],
  [/^\$ANSIBLE_VAULT;/, encrypted('Ansible Vault', 'ansible-vault decrypt')],
  [
    /^\x37\x7f\x06[\x82\x83]/,
    mistaken("is SQLite's write-ahead log, and not its database", 'Give state.db, with this file beside it.'),
  ],
  [
    /^version https:\/\/git-lfs\./,
    mistaken('is a Git LFS pointer, and not the snapshot itself', 'Run "git lfs pull" in a clone of its repository.'),
  ],
  [
    /^(?:\xef\xbb\xbf)?\s*<.*?\bCode>(\w{1,40})<\/Code>/s,
    mistaken("is a storage service's error message ($1), and not a snapshot", DOWNLOAD),
  ],
  [/^(\xef\xbb\xbf)?\s*<[!?a-z]/i, mistaken('is a web page or XML, and not a snapshot', DOWNLOAD)],
  [
    /^\xff\xfe.\0/s,
    mistaken(
      'was saved as UTF-16 text, which destroys a snapshot',
      'Copy it again with scp, and not with PowerShell\'s ">".',
    ),
  ],
  [
    /^\s*\{\s*["}]/,
    mistaken(
      "is JSON, such as a snapshot's metadata or an error message, and not a snapshot",
      'If it is from a .metadata folder, give the file of the same name one folder up. Else download it again.',
    ),
  ],
  [
    /^[^\0-\x08\x0e-\x1a]+$/,
    mistaken(
      'is text, and not a snapshot',
      'Look at what it says. Copy the snapshot again, or decode it if it is base64.',
    ),
  ],
];

export function otherFormatOf(head: Buffer): OtherFormat | undefined {
  const start = head.toString('latin1');
  for (const [pattern, format] of OTHER_FORMATS) {
    const match = pattern.exec(start);
    if (match) return { ...format, cause: format.cause.replace('$1', () => match[1] ?? '') };
  }
  return undefined;
}
