/* What both stand-ins share. A test steers them through files in the folder that $STAND_IN names. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { OK, FAILED, TIMEOUT };

/* From the real libk4a. */
int k4a_capture_create(void **capture);
void k4a_capture_reference(void *capture);
void k4a_capture_release(void *capture);
void *k4a_capture_get_depth_image(void *capture);
void k4a_capture_set_depth_image(void *capture, void *image);
void k4a_capture_set_ir_image(void *capture, void *image);
int k4a_image_create_from_buffer(int format, int width, int height, int stride, void *buffer, size_t size,
                                 void (*release)(void *buffer, void *context), void *context, void **image);
void *k4a_image_get_buffer(void *image);
void k4a_image_set_device_timestamp_usec(void *image, uint64_t time);
uint64_t k4a_image_get_device_timestamp_usec(void *image);
void k4a_image_release(void *image);
int k4a_calibration_get_from_raw(char *json, size_t size, int depth_mode, int colour_resolution, void *calibration);

static inline FILE *open_file(const char *name, const char *mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("STAND_IN"), name);
    return fopen(path, mode);
}

/* Whether the test has switched this fault on. */
static inline int fault(const char *name) {
    FILE *file = open_file(name, "r");
    if (file) fclose(file);
    return file != NULL;
}

static inline void record(const char *format, ...) {
    FILE *file = open_file("log", "a");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fputc('\n', file);
    fclose(file);
}

static inline int64_t microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}
