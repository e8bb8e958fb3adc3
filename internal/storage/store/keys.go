package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/storage/sqldb"
)

// The data key encrypts all secrets. It is stored encrypted with the master key, under this label.
const dataKeyLabel = "data key"

// EncryptDataKey returns the stored form of dataKey.
func EncryptDataKey(masterKey secrets.Key, dataKey []byte) []byte {
	return secrets.NewCipher(masterKey).Encrypt(dataKey, dataKeyLabel)
}

// DecryptDataKey reverses EncryptDataKey. It fails if masterKey is wrong.
func DecryptDataKey(masterKey secrets.Key, encryptedKey []byte) ([]byte, error) {
	return secrets.NewCipher(masterKey).Decrypt(encryptedKey, dataKeyLabel)
}

// GetEncryptedDataKey returns the stored data key, or nil for a new database.
func GetEncryptedDataKey(conn sqldb.Conn) ([]byte, error) {
	return sqldb.QueryScalar[[]byte](conn, `SELECT data_key FROM installation`)
}

// SaveEncryptedDataKey replaces the stored data key.
func SaveEncryptedDataKey(conn sqldb.Conn, encryptedKey []byte) {
	sqldb.QueueExec(conn, `UPDATE installation SET data_key = $1`, encryptedKey)
}

// loadDataKey sets s.cipher. It generates the data key of a new database, and re-encrypts the data key when the master
// key is being rotated.
func (s *Store) loadDataKey(conn sqldb.Conn, options Options) error {
	encryptedKey, err := GetEncryptedDataKey(conn)
	if err != nil {
		return err
	}
	masterKey, err := options.loadMasterKey()
	if errors.Is(err, fs.ErrNotExist) && encryptedKey == nil {
		masterKey = secrets.NewKey()
		err = WriteFileDurably(filepath.Join(options.DataDir, MasterKeyFile), masterKey.Hex()+"\n")
	}
	if err != nil {
		return err
	}
	if encryptedKey == nil {
		dataKey := secrets.NewKey()
		encryptedKey = EncryptDataKey(masterKey, dataKey[:])
		sqldb.QueueExec(conn, `INSERT INTO installation (revision, data_key) VALUES (1, $1)`, encryptedKey)
	}
	dataKey, isPrevious, err := options.tryMasterKeys(masterKey, encryptedKey)
	if err != nil {
		return err
	}
	if isPrevious {
		SaveEncryptedDataKey(conn, EncryptDataKey(masterKey, dataKey))
	}
	s.cipher = secrets.NewCipher(secrets.Key(dataKey))
	return nil
}

// checkMasterKey returns the error that loadDataKey would, so that a wrong key is reported before a long migration.
func (o Options) checkMasterKey(conn sqldb.Conn) error {
	encryptedKey, err := GetEncryptedDataKey(conn)
	if err != nil {
		return err
	}
	masterKey, err := o.loadMasterKey()
	if err == nil {
		_, _, err = o.tryMasterKeys(masterKey, encryptedKey)
	}
	return err
}

// tryMasterKeys decrypts the data key with masterKey or else with o.PreviousMasterKey.
func (o Options) tryMasterKeys(
	masterKey secrets.Key, encryptedKey []byte,
) (dataKey []byte, isPrevious bool, err error) {
	dataKey, err = DecryptDataKey(masterKey, encryptedKey)
	if err != nil && o.PreviousMasterKey != nil {
		isPrevious = true
		dataKey, err = DecryptDataKey(*o.PreviousMasterKey, encryptedKey)
	}
	if err != nil {
		return nil, false, errors.New("the master key does not decrypt this database; " +
			"give the correct one as --master-key, or the old one as --previous-master-key to rotate it")
	}
	return dataKey, isPrevious, nil
}

func (o Options) loadMasterKey() (secrets.Key, error) {
	if o.MasterKey != nil {
		return *o.MasterKey, nil
	}
	return ReadMasterKeyFile(o.DataDir)
}

// ReadMasterKeyFile returns the key in a data directory's MasterKeyFile.
func ReadMasterKeyFile(dataDir string) (secrets.Key, error) {
	path := filepath.Join(dataDir, MasterKeyFile)
	text, err := os.ReadFile(path) //nolint:gosec // the operator's own directory
	if err != nil {
		return secrets.Key{}, fmt.Errorf("%w; restore that file, or give this database's key as --master-key", err)
	}
	key, err := secrets.ParseKey(string(text))
	if err != nil {
		return key, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}
