/*
 * The system calls on paths and folders. There are no links, and everything is allowed.
 */
#include "host.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

/* A folder's names as they were when it was opened, each ending with a zero. */
struct __dirstream {
    char names[2048];
    /* Those that are yet to be read lie between these. */
    size_t start;
    size_t end;
    struct dirent entry;
};

const char *working_folder = ".";
bool lists_folders_backwards;

static const char *whole_path(const char *path, char whole[MAXPGPATH]) {
    if (path[0] == '/')
        unsupported("the file %s, which is outside the data folder", path);
    snprintf(whole, MAXPGPATH, "%s/%s", working_folder, path);
    return whole;
}

intptr_t find_path(const char *path, HostLookup lookup) {
    char whole[MAXPGPATH];

    return result_of(host->calls.find(HERE, whole_path(path, whole), lookup));
}

void describe_file(size_t number, struct stat *status) {
    *status = (struct stat){
        .st_mode = host->calls.is_folder(HERE, number) ? S_IFDIR : S_IFREG,
        .st_size = host->calls.length(HERE, number),
    };
}

int stat(const char *path, struct stat *status) {
    intptr_t number = find_path(path, HOST_LOOKUP_LOOK);

    if (number < 0)
        return -1;
    describe_file(number, status);
    return 0;
}

int lstat(const char *path, struct stat *status) __attribute__((alias("stat")));

int access(const char *path, int mode) {
    return find_path(path, HOST_LOOKUP_LOOK) < 0 ? -1 : 0;
}

int mkdir(const char *path, mode_t mode) {
    return find_path(path, HOST_LOOKUP_CREATE_FOLDER) < 0 ? -1 : 0;
}

int rename(const char *from, const char *to) {
    char whole_from[MAXPGPATH];
    char whole_to[MAXPGPATH];

    return result_of(host->calls.rename(HERE, whole_path(from, whole_from), whole_path(to, whole_to)));
}

int unlink(const char *path) {
    char whole[MAXPGPATH];

    return result_of(host->calls.rename(HERE, whole_path(path, whole), NULL));
}

DIR *opendir(const char *path) {
    intptr_t number = find_path(path, HOST_LOOKUP_LOOK);
    DIR *folder;

    if (number < 0)
        return NULL;
    folder = palloc0(sizeof(*folder));
    folder->end = host->calls.read(HERE, number, 0, (uint8 *)folder->names, sizeof(folder->names));
    if (folder->end == sizeof(folder->names))
        unsupported("so many files in %s", path);
    return folder;
}

/* Like some file systems, it does not tell an entry's type. */
struct dirent *readdir(DIR *folder) {
    const char *name = &folder->names[folder->start];

    if (folder->start == folder->end)
        return NULL;
    if (lists_folders_backwards) {
        do
            folder->end--;
        while (folder->end > folder->start && folder->names[folder->end - 1] != '\0');
        name = &folder->names[folder->end];
    } else {
        folder->start += strlen(name) + 1;
    }
    snprintf(folder->entry.d_name, sizeof(folder->entry.d_name), "%s", name);
    folder->entry.d_type = DT_UNKNOWN;
    return &folder->entry;
}

int closedir(DIR *folder) {
    return 0;
}
